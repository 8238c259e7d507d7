#pragma once

#include <cstdint>
#include <string_view>

#include "engines/gemm/gemm_size.hpp"
#include "operator/call.hpp"
#include "runtime/launch/builtin_kernel.hpp"

namespace kernelry {

/// The tiled product on a GPU, for operands that a file of the operator's loads and stores: gemm.kr tells
/// how. It must live until the process ends.
class Gemm {
public:
  struct Description {
    std::string_view module;
    std::string_view name;
    /// Its path from src/.
    std::string_view file;
    /// The file's own.
    std::vector<BuiltinKernel::Constant> constants;
  };

  struct Arguments {
    GemmSize size;
    const Tensor& a;
    const Tensor& b;
    /// May be absent.
    const Tensor& bias;
    const Tensor& c;
    /// Whether the operand's neighbours in memory are along k.
    bool a_along_k;
    bool b_along_k;
    /// The file's `Problem`, all of whose numbers are index_t.
    std::span<const std::int64_t> problem;
    List<std::int64_t> constants;
    bool allows_tf32 = false;
  };

  explicit Gemm(const Description& description);

  void launch(const Call& call, const Arguments& arguments) const;

private:
  BuiltinKernel tiles_;
  BuiltinKernel tensor_tiles_;
  BuiltinKernel merge_;
};

}  // namespace kernelry
