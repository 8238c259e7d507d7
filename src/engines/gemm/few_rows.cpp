// When and how few_rows.kr runs: on the CPU, for a language model's step of one token or a few.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/kernel_template.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t most_rows = 4;
/// One subgroup, whose sum needs no barrier.
constexpr int lanes = 8;

const KernelTemplate few_rows_kernel({.module = "matrix",
                                      .operation = "matmul",
                                      .variant = "few_rows",
                                      .file = "engines/gemm/few_rows.kr",
                                      .dtypes = floats.list(),
                                      .workgroup_size = {lanes},
                                      .constants = {
                                          {"ROWS", 1}, {"COLUMNS", 4}, KernelTemplate::presence_of("bias")}});

}  // namespace

Fit fits_few_rows(const Matmul& matmul) {
  const GemmSize& size = matmul.size;
  return fit_if(matmul.call.device().backend() == Backend::cpu && floats.contains(matmul.a.tensor.dtype()) &&
                size.batches == 1 && size.m <= most_rows && size.n >= 16 && size.k >= 128 &&
                matmul.a.along == 1 && matmul.b.along == 1);
}

void multiply_few_rows(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  // The sums fill half of AVX2's registers at most.
  const std::int64_t columns = size.m <= 2 ? 4 : 2;
  few_rows_kernel.get(call.device(), call.dtype(), {lanes}, {size.m, columns, bool(bias)})
      .launch(Groups{ceil_div(size.n, columns)}, a.tensor, b.tensor, bias, c.tensor, size.n, size.k, a.line,
              b.line, bias ? bias.strides()[0] : 0, c.line, c.along);
}

}  // namespace kernelry
