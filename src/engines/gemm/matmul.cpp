// Strided matrices on the GEMM engine.

#include <tuple>
#include <utility>

#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

const Gemm strided_gemm({.module = "matrix",
                         .name = "matmul",
                         .file = "engines/gemm/matmul.kr",
                         .constants = {
                             {"BATCH_RANK", 1}, {"A_PACKED", 1}, {"B_PACKED", 1}, {"C_PACKED", 1}}});

StridedMatrix matrix(const Tensor& tensor, int line_dim, int along_dim) {
  const Shape& strides = tensor.strides();
  return {tensor, strides[tensor.rank() + line_dim], strides[tensor.rank() + along_dim],
          Shape(std::span(strides.begin(), tensor.rank() - 2))};
}

void multiply_portably(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, allows_tf32] = matmul;
  std::array<std::int64_t, 10 + 4 * max_rank> problem{
      0, a.line, a.along, 0, b.line, b.along, 0, c.line, c.along, bias ? bias.strides()[0] : 0};
  std::size_t count = 10;
  for (int d = 0; d < batch.size(); ++d) {
    for (const Shape* numbers : {&batch, &a.batch_strides, &b.batch_strides, &c.batch_strides})
      problem[count++] = (*numbers)[d];
  }
  strided_gemm.launch(
      call, {.size = size,
             .a = a.tensor,
             .b = b.tensor,
             .bias = bias,
             .c = c.tensor,
             .a_along_k = a.runs_along(),
             .b_along_k = b.runs_along(),
             .problem = std::span(problem).first(count),
             .constants = {batch.size(), a.is_packed(a.runs_along(), a.runs_along() ? size.k : size.m),
                           b.is_packed(b.runs_along(), b.runs_along() ? size.k : size.n),
                           c.is_packed(true, size.n)},
             .allows_tf32 = allows_tf32});
}

}  // namespace

Matmul::Matmul(const Call& call, const Tensor& left, const Tensor& right, const Tensor& added,
               const Tensor& result, bool allows_tf32)
    : call(call),
      a(matrix(left, -2, -1)),
      b(matrix(right, -1, -2)),
      c(matrix(result, -2, -1)),
      bias(added),
      batch(std::span(result.shape().begin(), result.rank() - 2)),
      size{1, result.size(-2), result.size(-1), left.size(-1)},
      allows_tf32(allows_tf32) {
  std::array strides{a.batch_strides, b.batch_strides, c.batch_strides};
  collapse_dims(batch, strides);
  // Where B is shared and the other two follow on, the last batch dim is just more rows.
  const int last = batch.size() - 1;
  if (size.m == 1 && batch[last] > 1 && strides[1][last] == 0) {
    a.line = strides[0][last];
    c.line = strides[2][last];
  }
  if (strides[1][last] == 0 && strides[0][last] == size.m * a.line && strides[2][last] == size.m * c.line) {
    size.m *= std::exchange(batch[last], 1);
  }
  if (batch[last] == 1) strides[0][last] = strides[1][last] = strides[2][last] = 0;
  std::tie(a.batch_strides, b.batch_strides, c.batch_strides) = std::tie(strides[0], strides[1], strides[2]);
  for (const std::int64_t count : batch) size.batches *= count;
}

void multiply(const Call& call, const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c,
              bool allows_tf32) {
  if (c.numel() == 0) return;
  const Matmul matmul(call, a, b, bias, c, allows_tf32);
  Shape sizes = matmul.sizes();
  sizes.push_back(allows_tf32);
  matmul_variants().run({call.device(), call.dtype(), sizes}, matmul);
}

const Variants<const Matmul&>& matmul_variants() {
  static const Variants<const Matmul&> variants(
      "matmul",
      {{"cpu", VariantKind::cpu, multiply_on_cpu,
        [](const Matmul& matmul) { return fits_few_rows(matmul) == Fit::yes ? Fit::on_request : Fit::yes; }},
       {"sm90", VariantKind::native, multiply_on_hopper, fits_hopper},
       {"cooperative", VariantKind::native, multiply_cooperatively, fits_cooperative_matrices},
       {"few_rows", VariantKind::portable, multiply_few_rows, fits_few_rows},
       {"portable", VariantKind::portable, multiply_portably}});
  return variants;
}

}  // namespace kernelry
