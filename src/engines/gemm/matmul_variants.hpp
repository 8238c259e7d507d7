#pragma once

#include <kernelry/extend/matmul.hpp>

namespace kernelry {

void multiply_on_cpu(const Matmul& matmul);

void multiply_few_rows(const Matmul& matmul);
Fit fits_few_rows(const Matmul& matmul);

void multiply_on_hopper(const Matmul& matmul);
Fit fits_hopper(const Matmul& matmul);

}  // namespace kernelry
