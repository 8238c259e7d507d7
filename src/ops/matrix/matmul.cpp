#include <kernelry/ops/matrix.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/shapes.hpp>

namespace kernelry {
namespace {

const Operator& matmul_op = declare(
    with_bias(matmul),
    {.name = "matmul",
     .family = "matrix",
     .inputs = "a, b, bias?",
     .dtypes = floats | DTypeSet{DType::i8},
     .help = "The matrix product, plus a row of bias. Batches broadcast, and one dim is a vector. "
             "With dtype=f32, f16 and bf16 give an f32 result, and with dtype=i32, i8 gives an i32 one."},
    {{"transpose_a", &MatmulOptions::transpose_a},
     {"transpose_b", &MatmulOptions::transpose_b},
     {"precision", &MatmulOptions::precision, "full, tf32, split"},
     {"dtype", &MatmulOptions::dtype}});

const Operator& scaled_op = declare(scaled_matmul,
                                    {.name = "scaled_matmul",
                                     .family = "matrix",
                                     .inputs = "a, b, statistic a_scale, statistic b_scale",
                                     .dtypes = byte_floats,
                                     .help = "(a * a_scale) (b * b_scale), of a[M, K] and b[K, N]. A scale "
                                             "is one number, or one for each row of a or column of b."},
                                    {{"dtype", &ScaledMatmulOptions::dtype}});

/// A vector takes `vector_shape`, and has nothing to transpose.
Tensor as_matrices(const Tensor& tensor, bool transpose, const Shape& vector_shape) {
  if (tensor.rank() == 1) return tensor.reshape(vector_shape);
  return transpose ? swap_last_two(tensor) : tensor;
}

Shape batch_of(const Tensor& matrices) {
  return Shape(std::span(matrices.shape().begin(), matrices.rank() - 2));
}

Shape batched(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias, const MatmulOptions& options) {
  Call call(matmul_op, {a, b, bias}, options);
  const auto precision = static_cast<MatmulPrecision>(call.choice("precision", options.precision));
  call.check(a.rank() > 0 && b.rank() > 0, "a has shape {} and b has {}, and neither may be a scalar",
             a.shape(), b.shape());
  const Tensor left = as_matrices(call.input(a), options.transpose_a, {1, a.numel()});
  const Tensor right = as_matrices(call.input(b), options.transpose_b, {b.numel(), 1});
  const auto [m, k, n] = std::array{left.size(-2), left.size(-1), right.size(-1)};
  call.check(k == right.size(-2), "a has shape {} and b has {}, so their inner sizes {} and {} differ",
             a.shape(), b.shape(), k, right.size(-2));
  const std::optional<Shape> batch = broadcast_shapes(batch_of(left), batch_of(right));
  call.check(batch.has_value(), "a has shape {} and b has {}, whose batches do not broadcast", a.shape(),
             b.shape());
  if (bias && bias.shape() != Shape{1, n}) call.check_shape(bias, {n});

  Shape shape = *batch;
  if (a.rank() > 1) shape.push_back(m);
  if (b.rank() > 1) shape.push_back(n);
  const DType dtype = options.dtype.value_or(a.dtype());
  call.check(dtype == a.dtype() || dtype == widened(a.dtype()),
             "dtype is {}, and must be the operands' {}, or f32 for f16 and bf16, or i32 for i8", dtype,
             a.dtype());
  const Tensor& y = call.output(options.out, shape, dtype);
  const Tensor lefts = left.expand(batched(*batch, m, k));
  const Tensor rights = right.expand(batched(*batch, k, n));
  const Tensor row = bias ? call.input(bias).reshape({n}) : bias;
  const Tensor products = y.reshape(batched(*batch, m, n));
  multiply(call, lefts, rights, row, products, {precision});
  return call.finish();
}

Tensor scaled_matmul(const Tensor& a, const Tensor& b, const Tensor& a_scale, const Tensor& b_scale,
                     const ScaledMatmulOptions& options) {
  Call call(scaled_op, {a, b, a_scale, b_scale}, options);
  call.check(a.rank() == 2 && b.rank() == 2 && a.size(1) == b.size(0),
             "a has shape {} and b has {}, and they must be [M, K] and [K, N]", a.shape(), b.shape());
  const std::int64_t m = a.size(0);
  const std::int64_t n = b.size(1);
  if (a_scale.numel() != 1 && a_scale.shape() != Shape{m, 1}) call.check_shape(a_scale, {m});
  if (b_scale.numel() != 1 && b_scale.shape() != Shape{1, n}) call.check_shape(b_scale, {n});
  call.check(floats.contains(options.dtype) && options.dtype != DType::f64,
             "dtype is {}, and must be bf16, f16 or f32", options.dtype);
  const auto as_row = [&](const Tensor& scale) { return call.input(scale).reshape({scale.numel()}); };
  multiply(call, call.input(a), call.input(b), {}, call.output(options.out, {m, n}, options.dtype),
           {.a_scale = as_row(a_scale), .b_scale = as_row(b_scale)});
  return call.finish();
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  return matmul(a, b, Tensor(), options);
}

}  // namespace kernelry
