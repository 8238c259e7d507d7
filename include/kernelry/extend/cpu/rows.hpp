#pragma once

#include <kernelry/extend/walk.hpp>

namespace kernelry {

struct RowPlan {
  /// Inputs, weights, outputs, partial sums, row inputs and row outputs, as the counts below divide them.
  const Operands& operands;
  List<Scalar> numbers;
  List<std::int64_t> constants;
  int input_count = 0;
  int first_output = 0;
  int first_sum = 0;
  int element_count = 0;
  int first_row_output = 0;
  /// The rows' dims, and then the run along a row.
  Walk walk{operands};
  Loop rows{};
  /// How many rows a partial sum has. With no sums, each row is a part.
  std::int64_t parts = 0;
};

/// What a row function's CPU implementation is given. Each operand is a contiguous array of its host dtype,
/// of one value for a row input or output; null if it is absent.
struct HostRow {
  template <class Value>
  Value* operand(int number) const {
    return static_cast<Value*>(operands[number]);
  }
  template <class Value>
  Value number(int position) const {
    return value_as<Value>(numbers[position]);
  }

  const Call& call;
  List<Scalar> numbers;
  List<std::int64_t> constants;
  std::int64_t length;
  std::array<void*, Operands::capacity> operands{};
};

/// An output may be an input's memory, so a form writes it only where it has no more use for that input.
using RowForm = void (*)(const HostRow& row);

KERNELRY_API void run_rows_on_cpu(const Call& call, const RowPlan& plan, RowForm form);

}  // namespace kernelry
