// The normalizations over trailing dims.
#include <bit>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/rows.hpp>
#include <kernelry/ops/normalization.hpp>

namespace kernelry {
namespace {

const Operator& layer_norm_op =
    declare(with_bias(layer_norm),
            {.name = "layer_norm",
             .family = "normalization",
             .inputs = "x, any w, any b?",
             .results = "y, mean, var",
             .help = "(x - mean) / sqrt(var + eps) * w + b, over the trailing dims that w spans."},
            {{"eps", &NormOptions::eps}});

const RowFunction layer_norm_rows({.module = "normalization",
                                   .name = "layer_norm",
                                   .file = "ops/normalization/layer_norm.kr",
                                   .weights = "promoted w, promoted b",
                                   .row_outputs = "real mean, real var",
                                   .numbers = "eps, share"});

const Operator& backward_op = declare(layer_norm_backward,
                                      {.name = "layer_norm_backward",
                                       .family = "normalization",
                                       .inputs = "g, x, any w, statistic mean, statistic var",
                                       .results = "dx, dw, db",
                                       .help = "The gradients of layer_norm, from its statistics."},
                                      {{"eps", &NormBackwardOptions::eps}});

const RowFunction backward_rows({.module = "normalization",
                                 .name = "layer_norm_backward",
                                 .file = "ops/normalization/layer_norm.kr",
                                 .inputs = "g, x",
                                 .weights = "promoted w",
                                 .outputs = "dx",
                                 .row_inputs = "real mean, real var",
                                 .sums = "real dw, real db",
                                 .numbers = "eps"});

const Operator& rms_norm_op =
    declare(rms_norm,
            {.name = "rms_norm",
             .family = "normalization",
             .inputs = "x, any w",
             .help = "x / sqrt(mean(x^2) + eps) * w, over the trailing dims that w spans."},
            {{"eps", &EpsOptions::eps}});

const RowFunction rms_norm_rows({.module = "normalization",
                                 .name = "rms_norm",
                                 .file = "ops/normalization/layer_norm.kr",
                                 .weights = "promoted w",
                                 .numbers = "eps"});

const Operator& rms_backward_op = declare(rms_norm_backward,
                                          {.name = "rms_norm_backward",
                                           .family = "normalization",
                                           .inputs = "g, x, any w",
                                           .results = "dx, dw",
                                           .help = "The gradients of rms_norm."},
                                          {{"eps", &RmsNormBackwardOptions::eps}});

const RowFunction rms_backward_rows({.module = "normalization",
                                     .name = "rms_norm_backward",
                                     .file = "ops/normalization/layer_norm.kr",
                                     .inputs = "g, x",
                                     .weights = "promoted w",
                                     .outputs = "dx",
                                     .sums = "real dw",
                                     .numbers = "eps"});

const Operator& add_rms_norm_op = declare(add_rms_norm,
                                          {.name = "add_rms_norm",
                                           .family = "normalization",
                                           .inputs = "x, residual, any w",
                                           .results = "y, sum",
                                           .help = "The rms_norm of x + residual, and that sum."},
                                          {{"eps", &AddRmsNormOptions::eps}});

const RowFunction add_rms_norm_rows({.module = "normalization",
                                     .name = "add_rms_norm",
                                     .file = "ops/normalization/layer_norm.kr",
                                     .inputs = "x, residual",
                                     .weights = "promoted w",
                                     .outputs = "y, sum",
                                     .numbers = "eps"});

const Operator& add_rms_backward_op =
    declare(add_rms_norm_backward,
            {.name = "add_rms_norm_backward",
             .family = "normalization",
             .inputs = "g, sum, any w, g_sum?",
             .results = "dx, dw",
             .help = "The gradients of add_rms_norm, from those of its results. dx serves the residual too."},
            {{"eps", &RmsNormBackwardOptions::eps}});

const RowFunction add_rms_backward_rows({.module = "normalization",
                                         .name = "add_rms_norm_backward",
                                         .file = "ops/normalization/layer_norm.kr",
                                         .inputs = "g, x, g_sum",
                                         .weights = "promoted w",
                                         .outputs = "dx",
                                         .sums = "real dw",
                                         .numbers = "eps"});

/// x as a matrix, whose rows are what w spans.
class Rows {
public:
  Rows(const Call& call, const Tensor& x, const Tensor& w) : columns_(w.numel()) {
    const int count = x.rank() - w.rank();
    call.check(w.rank() > 0 && count >= 0 &&
                   std::equal(w.shape().begin(), w.shape().end(), x.shape().begin() + count),
               "w has shape {}, and must have the trailing dims of x, which has {}", w.shape(), x.shape());
    leading_ = Shape(std::span(x.shape().begin(), count));
    for (const std::int64_t size : leading_) rows_ *= size;
  }

  const Shape& leading() const { return leading_; }
  Tensor matrix(const Tensor& tensor) const { return tensor.reshape({rows_, columns_}); }
  Tensor column(const Tensor& tensor) const { return tensor.reshape({rows_, 1}); }
  Tensor row(const Tensor& tensor) const { return tensor ? tensor.reshape({columns_}) : tensor; }

private:
  Shape leading_;
  std::int64_t rows_ = 1;
  std::int64_t columns_;
};

RmsNormGradients rms_gradients(Call& call, const Tensor& g, const Tensor& x, const Tensor& w,
                               const Tensor& added, const RmsNormBackwardOptions& options) {
  const Rows rows(call, x, w);
  call.check_shape(g, x.shape());
  call.check_not_negative("eps", options.eps);
  const Tensor& dx = call.output(options.out.dx, x.shape(), x.dtype(), Writes::contiguous_in_place);
  const Tensor& dw = call.output(options.out.dw, w.shape(), w.dtype(), Writes::contiguous);
  const auto run = [&](const RowFunction& function, List<TensorRef> inputs) {
    function.run(call, 1,
                 {.inputs = inputs,
                  .weights = {rows.row(w)},
                  .outputs = {rows.matrix(dx)},
                  .sums = {rows.row(dw)},
                  .numbers = {options.eps}});
  };
  if (added) {
    run(add_rms_backward_rows, {rows.matrix(g), rows.matrix(x), rows.matrix(added)});
  } else {
    run(rms_backward_rows, {rows.matrix(g), rows.matrix(x)});
  }
  return call.finish<RmsNormGradients>();
}

}  // namespace

Normalized layer_norm(const Tensor& x, const Tensor& w, const Tensor& b, const NormOptions& options) {
  Call call(layer_norm_op, {x, w, b}, options);
  const Rows rows(call, x, w);
  call.check_shape(b, w.shape());
  call.check_not_negative("eps", options.eps);
  const Tensor& y = call.output(options.out.y, x.shape(), x.dtype(), Writes::contiguous_in_place);
  const Tensor& mean = call.output(options.out.mean, rows.leading(), widened(x.dtype()), Writes::contiguous);
  const Tensor& var = call.output(options.out.var, rows.leading(), widened(x.dtype()), Writes::contiguous);
  const Tensor input = rows.matrix(x);
  const Tensor output = rows.matrix(y);
  layer_norm_rows.run(call, 1,
                      {.inputs = {input},
                       .weights = {rows.row(w), rows.row(b)},
                       .outputs = {output},
                       .row_outputs = {rows.column(mean), rows.column(var)},
                       .numbers = {options.eps, 1.0 / std::bit_ceil<std::uint64_t>(w.numel())}});
  return call.finish<Normalized>();
}

Normalized layer_norm(const Tensor& x, const Tensor& w, const NormOptions& options) {
  return layer_norm(x, w, Tensor(), options);
}

NormGradients layer_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w, const Tensor& mean,
                                  const Tensor& var, const NormBackwardOptions& options) {
  Call call(backward_op, {g, x, w, mean, var}, options);
  const Rows rows(call, x, w);
  call.check_shape(g, x.shape());
  call.check_shape(mean, rows.leading());
  call.check_shape(var, rows.leading());
  call.check_not_negative("eps", options.eps);
  const Tensor& dx = call.output(options.out.dx, x.shape(), x.dtype(), Writes::contiguous_in_place);
  const Tensor& dw = call.output(options.out.dw, w.shape(), w.dtype(), Writes::contiguous);
  const Tensor& db = call.output(options.out.db, w.shape(), w.dtype(), Writes::contiguous);
  const Tensor gradient = rows.matrix(g);
  const Tensor input = rows.matrix(x);
  const Tensor output = rows.matrix(dx);
  backward_rows.run(call, 1,
                    {.inputs = {gradient, input},
                     .weights = {rows.row(w)},
                     .outputs = {output},
                     .row_inputs = {rows.column(mean), rows.column(var)},
                     .sums = {rows.row(dw), rows.row(db)},
                     .numbers = {options.eps}});
  return call.finish<NormGradients>();
}

Tensor rms_norm(const Tensor& x, const Tensor& w, const EpsOptions& options) {
  Call call(rms_norm_op, {x, w}, options);
  const Rows rows(call, x, w);
  call.check_not_negative("eps", options.eps);
  const Tensor& y = call.output(options.out, x.shape(), x.dtype(), Writes::contiguous_in_place);
  rms_norm_rows.run(call, 1,
                    {.inputs = {rows.matrix(x)},
                     .weights = {rows.row(w)},
                     .outputs = {rows.matrix(y)},
                     .numbers = {options.eps}});
  return call.finish();
}

NormalizedSum add_rms_norm(const Tensor& x, const Tensor& residual, const Tensor& w,
                           const AddRmsNormOptions& options) {
  Call call(add_rms_norm_op, {x, residual, w}, options);
  const Rows rows(call, x, w);
  call.check_shape(residual, x.shape());
  call.check_not_negative("eps", options.eps);
  const Tensor& y = call.output(options.out.y, x.shape(), x.dtype(), Writes::contiguous_in_place);
  const Tensor& sum = call.output(options.out.sum, x.shape(), x.dtype(), Writes::contiguous_in_place);
  add_rms_norm_rows.run(call, 1,
                        {.inputs = {rows.matrix(x), rows.matrix(residual)},
                         .weights = {rows.row(w)},
                         .outputs = {rows.matrix(y), rows.matrix(sum)},
                         .numbers = {options.eps}});
  return call.finish<NormalizedSum>();
}

RmsNormGradients rms_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w,
                                   const RmsNormBackwardOptions& options) {
  Call call(rms_backward_op, {g, x, w}, options);
  return rms_gradients(call, g, x, w, {}, options);
}

RmsNormGradients add_rms_norm_backward(const Tensor& g, const Tensor& sum, const Tensor& w,
                                       const Tensor& g_sum, const RmsNormBackwardOptions& options) {
  Call call(add_rms_backward_op, {g, sum, w, g_sum}, options);
  call.check_shape(g_sum, sum.shape());
  return rms_gradients(call, g, sum, w, g_sum, options);
}

}  // namespace kernelry
