#pragma once

#include <kernelry/extend/matmul.hpp>

namespace kernelry {

/// As [batch..., lines, length], with one matrix along each batch dim that repeats it.
Tensor as_tensor(const StridedMatrix& matrix, Shape shape, std::int64_t lines, std::int64_t length);

/// Of an operand that would otherwise be read an element at a time. Each element has that many uses.
inline bool is_worth_copying(std::int64_t elements, std::int64_t uses) {
  return uses >= 32 && elements >= (1 << 26) / uses;
}

void multiply_on_cpu(const Matmul& matmul);

void multiply_few_rows(const Matmul& matmul);
Fit fits_few_rows(const Matmul& matmul);

void multiply_on_hopper(const Matmul& matmul);
Fit fits_hopper(const Matmul& matmul);

}  // namespace kernelry
