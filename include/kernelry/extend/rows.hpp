#pragma once

#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>

namespace kernelry {

/// A function of whole rows, along any dim.  rows.kr tells how to write one.
class KERNELRY_API RowFunction {
public:
  /// The lists are as OperandName describes, and are numbered in this order.
  struct Description {
    /// With one, its kernel is registered, and it must live until the process ends.
    std::string_view module;
    /// The source has a helper of this name, `void name(inout Row row)`.
    std::string_view name;
    /// What errors call the source. With no source, it names one of the library's own files.
    std::string_view file;
    std::string_view source;
    /// A value for each element, held in registers where the row fits.
    std::string_view inputs = "x";
    /// The same, but shared by the rows, so that they are read from the cache when needed. They may be
    /// absent.
    std::string_view weights;
    std::string_view outputs = "y";
    /// One value for each row.
    std::string_view row_inputs;
    std::string_view row_outputs;
    /// Each is `real`, and has a row's shape: the sum over the rows of what the kernel adds to it.
    std::string_view sums;
    std::string_view numbers;
    std::vector<KernelTemplate::Constant> constants;
    DTypeSet dtypes = floats;
  };

  /// Inputs, weights and outputs broadcast to the first input's shape. The others have that shape reduced
  /// over the dim, with or without keepdim. With sums, that shape is a matrix's, and the dim is 1. An output
  /// may be exactly an input.
  struct Arguments {
    List<TensorRef> inputs;
    List<TensorRef> weights;
    List<TensorRef> outputs;
    List<TensorRef> row_inputs;
    List<TensorRef> row_outputs;
    List<TensorRef> sums;
    List<Scalar> numbers;
    List<std::int64_t> constants;
  };

  explicit RowFunction(const Description& description);

  void run(Call& call, int dim, const Arguments& arguments) const;

private:
  struct Work;
  static const Variants<const Work&> variants_;

  OperandKernel kernel_;
};

}  // namespace kernelry
