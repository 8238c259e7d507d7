#include <kernelry/extend/declare.hpp>
#include <kernelry/ops/matrix.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/reduction/reduced_dims.hpp"
#include "ops/reduction/sums.hpp"

namespace kernelry {

const Reduction float_sum({.module = "reduction",
                           .name = "sum",
                           .dtypes = floats | complexes,
                           .file = "ops/reduction/sum.kr",
                           .state = "real sum",
                           .ignores_position = true});
const Reduction product_sum({.module = "reduction",
                             .name = "dot",
                             .file = "ops/reduction/dot.kr",
                             .inputs = "a, b",
                             .state = "real sum",
                             .ignores_position = true});
const Reduction square_sum({.module = "reduction",
                            .name = "sum_of_squares",
                            .file = "ops/reduction/sum_of_squares.kr",
                            .state = "real sum",
                            .ignores_position = true});

namespace {

const Operator& sum_op =
    declare(sum,
            {.name = "sum",
             .family = "reduction",
             .inputs = "x",
             .dtypes = floats | complexes | integers | booleans,
             .help = "The sum over dim, or over every dim. Integers and bool give i64, but u64 gives u64."},
            {{"dim", &ReduceOptions::dim}, {"keepdim", &ReduceOptions::keepdim}});
const Operator& mean_op = declare(mean,
                                  {.name = "mean",
                                   .family = "reduction",
                                   .inputs = "x",
                                   .dtypes = floats | complexes,
                                   .help = "The mean over dim, or over every dim."},
                                  {{"dim", &ReduceOptions::dim}, {"keepdim", &ReduceOptions::keepdim}});
const Operator& var_op = declare(
    var,
    {.name = "var",
     .family = "reduction",
     .inputs = "x",
     .help = "The sum of the squares about the mean, over the count less correction."},
    {{"dim", &VarOptions::dim}, {"keepdim", &VarOptions::keepdim}, {"correction", &VarOptions::correction}});
const Operator& dot_op =
    declare(dot, {.name = "dot", .family = "reduction", .inputs = "a, b", .help = "The sum of a[N] * b[N]."});
const Operator& sum_of_squares_op = declare(sum_of_squares, {.name = "sum_of_squares",
                                                             .family = "reduction",
                                                             .inputs = "x",
                                                             .help = "The sum of x * x over every dim."});

const Reduction integer_sum({.module = "reduction",
                             .name = "sum",
                             .dtypes = integers | booleans,
                             .file = "ops/reduction/sum.kr",
                             .state = "i64 sum",
                             .outputs = "auto y",
                             .ignores_position = true});
const Reduction mean_value({.module = "reduction",
                            .name = "mean",
                            .file = "ops/reduction/mean.kr",
                            .state = "real sum, real shrunk",
                            .ignores_position = true});
const Reduction complex_mean({.module = "reduction",
                              .name = "mean",
                              .dtypes = complexes,
                              .file = "ops/reduction/complex_mean.kr",
                              .state = "real sum",
                              .ignores_position = true});
const Reduction variance({.module = "reduction",
                          .name = "var",
                          .file = "ops/reduction/var.kr",
                          .numbers = "divisor",
                          .state = "real count, real half_mean, real squares, real shrunk",
                          .ignores_position = true});

const Operator& mv_op = declare(
    mv, {.name = "mv", .family = "matrix", .inputs = "a, v", .help = "The product of a[M, K] and v[K]."});

}  // namespace

Tensor sum(const Tensor& x, const ReduceOptions& options) {
  Call call(sum_op, {x}, options);
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const Tensor& y =
      call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), summed(x.dtype()));
  ((integers | booleans).contains(x.dtype()) ? integer_sum : float_sum).run(call, dims, {x}, {y});
  return call.finish();
}

Tensor mean(const Tensor& x, const ReduceOptions& options) {
  Call call(mean_op, {x}, options);
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const Tensor& y = call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), x.dtype());
  (is_complex(x.dtype()) ? complex_mean : mean_value).run(call, dims, {x}, {y});
  return call.finish();
}

Tensor var(const Tensor& x, const VarOptions& options) {
  Call call(var_op, {x}, options);
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const Tensor& y = call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), x.dtype());
  const std::int64_t count = x.numel() / std::max<std::int64_t>(y.numel(), 1);
  variance.run(call, dims, {x}, {y}, {call.number("correction", std::max(count - options.correction, 0.0))});
  return call.finish();
}

Tensor dot(const Tensor& a, const Tensor& b, const OutputOptions& options) {
  Call call(dot_op, {a, b}, options);
  call.check(a.rank() == 1, "a has shape {}, and must have one dim", a.shape());
  call.check_shape(b, a.shape());
  product_sum.run(call, all_dims(1), {a, b}, {call.output(options.out, {}, a.dtype())});
  return call.finish();
}

Tensor sum_of_squares(const Tensor& x, const OutputOptions& options) {
  Call call(sum_of_squares_op, {x}, options);
  square_sum.run(call, all_dims(x.rank()), {x}, {call.output(options.out, {}, x.dtype())});
  return call.finish();
}

Tensor mv(const Tensor& a, const Tensor& v, const OutputOptions& options) {
  Call call(mv_op, {a, v}, options);
  call.check(a.rank() == 2, "a has shape {}, and must have two dims", a.shape());
  call.check_shape(v, {a.size(1)});
  product_sum.run(call, 1U << 1, {a, v}, {call.output(options.out, {a.size(0)}, a.dtype())});
  return call.finish();
}

}  // namespace kernelry
