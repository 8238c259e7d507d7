// Strided matrices on the GEMM engine.
#include "ops/matrix/product.hpp"

#include <tuple>
#include <utility>

#include "engines/gemm/gemm.hpp"
#include "ops/matrix/strided_product.hpp"
#include "runtime/device/cpu_forms.hpp"
#include "runtime/tensor/views.hpp"

namespace kernelry {
namespace {

const Gemm strided_gemm({.module = "matrix",
                         .name = "matmul",
                         .file = "ops/matrix/matmul.kr",
                         .constants = {
                             {"BATCH_RANK", 1}, {"A_PACKED", 1}, {"B_PACKED", 1}, {"C_PACKED", 1}}});

StridedMatrix matrix(const Tensor& tensor, int line_dim, int along_dim) {
  const Shape& strides = tensor.strides();
  return {tensor, strides[tensor.rank() + line_dim], strides[tensor.rank() + along_dim],
          Shape(std::span(strides.begin(), tensor.rank() - 2))};
}

void multiply_on_gpu(const Call& call, const StridedProduct& product, bool allows_tf32) {
  if (try_multiply_on_hopper(product) || try_multiply_cooperatively(product)) return;
  const auto& [a, b, c, bias, batch, size] = product;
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

StridedProduct::StridedProduct(const Tensor& left, const Tensor& right, const Tensor& added,
                               const Tensor& result)
    : a(matrix(left, -2, -1)),
      b(matrix(right, -1, -2)),
      c(matrix(result, -2, -1)),
      bias(added),
      batch(std::span(result.shape().begin(), result.rank() - 2)),
      size{1, result.size(-2), result.size(-1), left.size(-1)} {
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
  const StridedProduct product(a, b, bias, c);
  takes_cpu_form(call.device()) ? multiply_on_cpu(product) : multiply_on_gpu(call, product, allows_tf32);
}

}  // namespace kernelry
