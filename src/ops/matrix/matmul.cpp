#include <kernelry/ops/matrix.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>

namespace kernelry {
namespace {

const Operator& matmul_op = declare(
    with_bias(matmul),
    {.name = "matmul",
     .family = "matrix",
     .inputs = "a, b, bias?",
     .dtypes = reals | complexes,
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

/// A real matrix of twice the columns, which are each value's two parts.
Tensor as_parts(const Tensor& given) {
  const int last = given.rank() - 1;
  const Tensor x = given.strides()[last] == 1 ? given : given.contiguous();
  Shape strides = x.strides();
  for (int d = 0; d <= last; ++d) strides[d] = d == last ? 1 : 2 * strides[d];
  return reinterpret(x, part_of(x.dtype()), with_size(x.shape(), last, 2 * x.size(last)), strides);
}

/// As one real product, in which each row of b is followed by i times that row.
void multiply_complex(const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c,
                      const std::string& precision) {
  const std::int64_t rows = 2 * b.size(-2), columns = 2 * b.size(-1);
  const Tensor doubled = Tensor::empty(with_plane(b.shape(), rows, b.size(-1)), b.dtype(), b.device());
  doubled.slice(-2, 0, rows, 2).copy_from(b);
  const Tensor parts = as_parts(doubled), plain = parts.slice(-2, 0, rows, 2),
               turned = parts.slice(-2, 1, rows, 2);
  turned.slice(-1, 0, columns, 2).copy_from(neg(plain.slice(-1, 1, columns, 2)));
  turned.slice(-1, 1, columns, 2).copy_from(real(b));
  write_contiguous(c, [&](const Tensor& result) {
    matmul(as_parts(a), parts, bias ? as_parts(bias) : bias,
           {.precision = precision, .out = as_parts(result)});
  });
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
  call.check(
      dtype == a.dtype() || (dtype == widened(a.dtype()) && (is_floating(dtype) || a.dtype() == DType::i8)),
      "dtype is {}, and must be the operands' {}, or f32 for f16 and bf16, or i32 for i8", dtype, a.dtype());
  const Tensor& y = call.output(options.out, shape, dtype);
  const Tensor row = bias ? call.input(bias).reshape({n}) : bias;
  const Tensor products = y.reshape(batched(*batch, m, n));
  if (is_complex(dtype)) {
    multiply_complex(left, right, row, products, options.precision);
  } else if (is_integer(dtype) && !DTypeSet{DType::i8, DType::i32, DType::i64}.contains(a.dtype())) {
    // Sums wrap, so a signed one that is as wide or wider has the same low bits.
    const auto wide = [&](const Tensor& x) {
      return x ? cast(x, {item_size(dtype) == 8 ? DType::i64 : DType::i32}) : x;
    };
    cast(matmul(wide(left), wide(right), wide(row)), {dtype, products});
  } else {
    multiply(call, left.expand(batched(*batch, m, k)), right.expand(batched(*batch, k, n)), row, products,
             {precision});
  }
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
