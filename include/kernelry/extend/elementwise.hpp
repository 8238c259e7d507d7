#pragma once

#include <kernelry/extend/operand_kernel.hpp>

namespace kernelry {

/// A function of elements, written once in the dialect for every device:
///
///   const Elementwise lerp({.name = "lerp", .inputs = "a, b", .numbers = "weight",
///                           .body = "y = a + weight * (b - a)"});
///   lerp.run(call, {a, b}, {y}, {weight});
class KERNELRY_API Elementwise {
public:
  /// The lists are as OperandName describes.
  struct Description {
    /// With one, its kernel is registered, and it must live until the process ends.
    std::string_view module;
    std::string_view name;
    DTypeSet dtypes = floats;
    std::string_view inputs;
    std::string_view numbers;
    std::string_view outputs = "y";
    /// Statements that assign the outputs.
    std::string_view body;
    /// Helpers that the body calls: what errors call them, and their text. With no text, it is a file of the
    /// library's.
    std::string_view file;
    std::string_view source;
  };

  explicit Elementwise(const Description& description);

  /// The inputs broadcast to the outputs' shape. An output may be exactly an input.
  void run(Call& call, List<TensorRef> inputs, List<TensorRef> outputs, List<Scalar> numbers = {}) const;

private:
  OperandKernel kernel_;
};

/// The same function on many sets of small tensors, as an optimizer's step has. A launch takes up to 16 sets.
class KERNELRY_API ElementwiseBatch {
public:
  struct Item {
    /// The inputs, and then the outputs. They have one shape, but an input may have a single element.
    std::vector<Tensor> tensors;
    std::vector<Scalar> numbers;
  };

  explicit ElementwiseBatch(const Elementwise::Description& description);

  /// The most items that one launch takes.
  std::size_t capacity() const { return slots_; }
  /// The items have the same dtypes, and none writes what another uses. An output may be exactly an input.
  void run(const Call& call, std::span<const Item> items) const;

private:
  void launch(const Call& call, std::span<const Item> items) const;

  std::vector<OperandName> operands_;
  NumberList numbers_;
  std::size_t input_count_;
  std::size_t slots_;
  KernelTemplate kernel_;
};

}  // namespace kernelry
