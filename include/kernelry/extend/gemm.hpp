#pragma once

#include <cstdint>
#include <string_view>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/variants.hpp>

namespace kernelry {

/// `batches` matmuls of an [m, k] matrix A and a [k, n] matrix B.
struct GemmSize {
  std::int64_t batches;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

/// The tiled GEMM on a GPU, for operands that a file of the operator's loads and stores: gemm.kr tells
/// how. It must live until the process ends.
class KERNELRY_API Gemm {
public:
  struct Description {
    std::string_view module;
    std::string_view name;
    /// What errors call the source. With no source, it names one of the library's own files.
    std::string_view file;
    std::string_view source;
    /// The file's own.
    std::vector<KernelTemplate::Constant> constants;
  };

  struct Arguments {
    GemmSize size;
    const Tensor& a;
    const Tensor& b;
    /// May be absent.
    const Tensor& bias;
    /// It has the call's dtype, or that widened.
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
  static const Variants<const Gemm&, const Call&, const Arguments&> variants_;

  void launch_tiles(const Call& call, const Arguments& arguments, bool tensor_cores) const;

  KernelTemplate tiles_;
  KernelTemplate tensor_tiles_;
  KernelTemplate merge_;
};

}  // namespace kernelry
