// The inputs and outputs of `run`, each named as FILE.npy, FILE.safetensors or FILE.safetensors:NAME. An
// input may also be in a .gguf file, or in the .json index of a sharded model.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kernelry/tensor.hpp>

namespace kernelry::cli {

using Results = std::vector<std::pair<std::string, Tensor>>;

struct Input {
  Tensor tensor;
  /// If it is the blocks of a quantized tensor.
  std::string format;
};

Input load_input(const std::string& input);
/// There are no more outputs than results. A failure leaves every file as it was.
void save_results(const Results& results, const std::vector<std::string>& outputs);

}  // namespace kernelry::cli
