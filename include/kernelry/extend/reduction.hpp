#pragma once

#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>

namespace kernelry {

/// A reduction over any dims, whose result is the same from run to run.
///
/// `Total` is a struct of the fields in `state`, and the reduction's file has these helpers:
///
///   Total identity()
///   Total lift(the inputs..., the numbers..., index_t position)
///   Total combine(Total a, Total b)
///   void finish(out the outputs..., the numbers..., Total total, index_t count)
///
/// `lift` takes one element and its place among the reduced ones. `combine` is associative and commutative.
///
/// A field that only rare values need can stay off the hot path. The file defines ATTEMPTS as 2, and has
/// `bool complete(inout Total total)`, which sets that field from the others, or gives false if it cannot.
/// The compiler then drops the field from a thread's first attempt.
class KERNELRY_API Reduction {
public:
  /// The lists are as OperandName describes.
  struct Description {
    /// With one, its kernels are registered, and it must live until the process ends.
    std::string_view module;
    std::string_view name;
    DTypeSet dtypes = floats;
    /// What errors call the source. With no source, it names one of the library's own files.
    std::string_view file;
    std::string_view source;
    std::string_view inputs = "x";
    std::string_view numbers;
    /// Each field is `real` or `i64`.
    std::string_view state;
    std::string_view outputs = "y";
    /// A promise that `lift` ignores its position, so that the reduced dims may be walked in memory's order.
    bool ignores_position = false;
    /// A promise that no dim is kept, so that the kernel for columns need not be registered.
    bool reduces_all_dims = false;
  };

  explicit Reduction(const Description& description);

  /// The first input's shape is reduced, and the others broadcast to it. Each output has the reduced shape,
  /// with or without keepdim.
  void run(Call& call, DimSet dims, List<TensorRef> inputs, List<TensorRef> outputs,
           List<Scalar> numbers = {}) const;

private:
  static constexpr int max_fields = 4;

  struct Work;
  static const Variants<const Work&> variants_;

  DType field_dtype(const Call& call, int field) const;

  OperandKernel rows_;
  OperandKernel columns_;
  OperandKernel merge_;
  bool ignores_position_;
  int field_count_ = 0;
  std::array<bool, max_fields> field_is_real_{};
};

}  // namespace kernelry
