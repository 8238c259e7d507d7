#pragma once

#include "engines/operand_kernel.hpp"

namespace kernelry {

/// A function of elements, written once in the dialect for every device. It must live until the process ends:
///
///   const Elementwise lerp({.name = "lerp", .inputs = "a, b", .numbers = "weight",
///                           .body = "y = a + weight * (b - a)"});
///   lerp.run(call, {a, b}, {y}, {weight});
class Elementwise {
public:
  /// The lists are as OperandName describes.
  struct Description {
    /// With none, its kernel is not registered.
    std::string_view module = "elementwise";
    std::string_view name;
    DTypeSet dtypes = floats;
    std::string_view inputs;
    std::string_view numbers;
    std::string_view outputs = "y";
    /// Statements that assign the outputs.
    std::string_view body;
    /// An embedded file of helpers that the body calls.
    std::string_view helpers;
  };

  explicit Elementwise(const Description& description);

  /// The inputs broadcast to the outputs' shape. An output may be exactly an input.
  void run(Call& call, List<TensorRef> inputs, List<TensorRef> outputs, List<Scalar> numbers = {}) const;

private:
  void run_on_cpu(const Call& call, const Operands& operands, Walk& walk, std::int64_t count,
                  List<Scalar> numbers) const;

  OperandKernel kernel_;
};

}  // namespace kernelry
