#pragma once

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

/// The GEMM engine, which chooses tiles and split-K for a kernel that calls `gemm`: gemm.kr tells how. It
/// must live until the process ends.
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
    DTypeSet dtypes = floats;
  };

  struct Arguments {
    GemmSize size;
    /// The operands', which is the kernel's T.
    DType dtype;
    /// Whether the operand's neighbours in memory are along k.
    bool a_along_k;
    bool b_along_k;
    /// The most sums that the kernel takes at once: a power of two, up to 8, that divides n.
    int run = 1;
    /// The kernel's, up to GEMM_PARAMETERS.
    List<KernelArgument> arguments;
    List<std::int64_t> constants;
    /// Whether the operands are f32 values that have been rounded to TF32.
    bool is_tf32 = false;
    /// Whether each step's sums are added outside the tensor cores, which keep fewer bits.
    bool promotes = false;
  };

  explicit Gemm(const Description& description);

  void launch(Device device, const Arguments& arguments) const;

private:
  static const Variants<const Gemm&, Device, const Arguments&> variants_;

  void launch_tiles(Device device, const Arguments& arguments, bool tensor_cores) const;

  KernelTemplate tiles_;
  KernelTemplate merge_;
};

/// What `packed_copy` makes of an f32. The last two split it into three bf16 parts, and give six rows for
/// each of x's, as one: the dot product of a left row and a right one is then that of the f32 rows.
enum class Parts { whole, tf32, left_split, right_split };

/// A contiguous copy, whose last dim is padded with zeros to whole packs of 16 bytes.
KERNELRY_API Tensor packed_copy(const Tensor& x, Parts parts = Parts::whole);

}  // namespace kernelry
