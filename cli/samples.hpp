// A small call of each operator, for `selftest`.
#pragma once

#include "subcommands.hpp"

namespace kernelry::cli {

struct Sample {
  /// On the CPU.
  std::vector<Tensor> inputs;
  std::map<std::string, Attribute> attributes;

  /// On copies of the inputs. For an operator that works in place, it gives those.
  std::vector<Tensor> run(const Operator& op, Device device) const;
};

/// An operator that the table lacks gets a matrix for each required input.
Sample sample_of(const Operator& op, DType dtype);

}  // namespace kernelry::cli
