// How threads share the rows of a RowFunction.
#pragma once

#include <kernelry/extend/operand_kernel.hpp>

namespace kernelry {

struct RowPlan {
  /// Inputs, weights, outputs, partial sums, row inputs and row outputs, as the counts below divide them.
  const Operands& operands;
  bool for_cpu;
  int input_count = 0;
  int first_output = 0;
  int first_sum = 0;
  int element_count = 0;
  /// The rows' dims, and then the run along a row.
  Walk walk{operands};
  Loop rows{};
  /// How many rows a partial sum has. With no sums, each row is a part.
  std::int64_t parts = 0;
};

/// rows_gpu.kr and rows_cpu.kr explain these.
struct RowLayout {
  int pack;
  std::int64_t lanes;
  std::int64_t slots;
  bool streamed;
  /// How many rows interleave their lanes; 1 where a row's lanes are neighbours.
  std::int64_t interleave = 1;
  int least_threads = 256;
  int gang = 0;
};

RowLayout choose_layout(const Call& call, const RowPlan& plan);

/// Into how many parts a matrix's rows are dealt, each with sums of its own.
std::int64_t count_parts(const Call& call, const RowPlan& plan, const Shape& matrix);

}  // namespace kernelry
