#include <kernelry/ops/normalization.hpp>

#include <kernelry/extend/declare.hpp>

#include "ops/normalization/channel_passes.hpp"

namespace kernelry {
namespace {

const Operator& batch_norm_op = declare(
    batch_norm,
    {.name = "batch_norm",
     .family = "normalization",
     .inputs = "x, any w, any b?",
     .results = "y, mean, var",
     .help = "(x - mean) / sqrt(var + eps) * w + b, with this batch's statistics over all dims but 1."},
    {{"eps", &NormOptions::eps}});

const Operator& inference_op = declare(batch_norm_inference,
                                       {.name = "batch_norm_inference",
                                        .family = "normalization",
                                        .inputs = "x, any w, any b?, statistic mean, statistic var",
                                        .help = "batch_norm with the statistics given."},
                                       {{"eps", &EpsOptions::eps}});

const Operator& batch_backward_op = declare(batch_norm_backward,
                                            {.name = "batch_norm_backward",
                                             .family = "normalization",
                                             .inputs = "g, x, any w, statistic mean, statistic var",
                                             .results = "dx, dw, db",
                                             .help = "The gradients of batch_norm, from its statistics."},
                                            {{"eps", &NormBackwardOptions::eps}});

const Elementwise normalize_as_given({.module = "normalization",
                                      .name = "batch_norm_inference",
                                      .inputs = "x, promoted w, promoted b, real mean, real var",
                                      .numbers = "eps",
                                      .body = "y = fma(normalized(x, mean, 4 * rsqrt(var + eps)), w, b)",
                                      .file = "ops/normalization/batch_norm.kr"});

const Elementwise input_gradient({.module = "normalization",
                                  .name = "batch_norm_backward",
                                  .inputs = "g, x, promoted w, real mean, real var, real slope, real shift",
                                  .numbers = "eps",
                                  .outputs = "dx",
                                  .body = "const real scale = rsqrt(var + eps); dx = (g - shift - (x - mean) "
                                          "* (scale * slope)) * (scale * w)"});

/// Dim 1 of x.
class Channels {
public:
  Channels(const Call& call, const Tensor& x, List<TensorRef> each_channel, double eps) {
    call.check(x.rank() >= 2, "x has shape {}, and must have a batch dim and a channel dim", x.shape());
    call.check_not_negative("eps", eps);
    shape = {x.shape()[1]};
    others = all_dims(x.rank()) & ~2U;
    kept_ = reduced_shape(x.shape(), others, true);
    for (const TensorRef tensor : each_channel) call.check_shape(*tensor, shape);
  }

  /// A value for each channel, as a view that broadcasts over x.
  Tensor operator()(const Tensor& tensor) const { return tensor ? tensor.reshape(kept_) : tensor; }

  Shape shape;
  DimSet others;

private:
  Shape kept_;
};

}  // namespace

Normalized batch_norm(const Tensor& x, const Tensor& w, const Tensor& b, const NormOptions& options) {
  Call call(batch_norm_op, {x, w, b}, options);
  const Channels channels(call, x, {w, b}, options.eps);
  const Tensor& y = call.output(options.out.y, x.shape(), x.dtype(), Writes::elementwise);
  const Tensor& mean = call.output(options.out.mean, channels.shape, widened(x.dtype()));
  const Tensor& var = call.output(options.out.var, channels.shape, widened(x.dtype()));
  const Tensor gain = Tensor::empty(channels.shape, var.dtype(), call.device());
  channel_moments.run(call, channels.others, {x}, {mean, var, gain}, {options.eps});
  normalize_channels.run(call, {x, channels(w), channels(b), channels(mean), channels(gain)}, {y});
  return call.finish<Normalized>();
}

Tensor batch_norm_inference(const Tensor& x, const Tensor& w, const Tensor& b, const Tensor& mean,
                            const Tensor& var, const EpsOptions& options) {
  Call call(inference_op, {x, w, b, mean, var}, options);
  const Channels channels(call, x, {w, b, mean, var}, options.eps);
  const Tensor& y = call.output(options.out, x.shape(), x.dtype(), Writes::elementwise);
  normalize_as_given.run(call, {x, channels(w), channels(b), channels(mean), channels(var)}, {y},
                         {options.eps});
  return call.finish();
}

NormGradients batch_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w, const Tensor& mean,
                                  const Tensor& var, const NormBackwardOptions& options) {
  Call call(batch_backward_op, {g, x, w, mean, var}, options);
  const Channels channels(call, x, {w, mean, var}, options.eps);
  call.check_shape(g, x.shape());
  const Tensor& dx = call.output(options.out.dx, x.shape(), x.dtype(), Writes::elementwise);
  const Tensor& dw = call.output(options.out.dw, channels.shape, w.dtype());
  const Tensor& db = call.output(options.out.db, channels.shape, w.dtype());
  const Tensor slope = channels(Tensor::empty(channels.shape, mean.dtype(), call.device()));
  const Tensor shift = channels(Tensor::empty(channels.shape, mean.dtype(), call.device()));
  affine_gradients.run(call, channels.others, {g, x, channels(mean), channels(var)}, {dw, db, slope, shift},
                       {options.eps});
  input_gradient.run(call, {g, x, channels(w), channels(mean), channels(var), slope, shift}, {dx},
                     {options.eps});
  return call.finish<NormGradients>();
}

}  // namespace kernelry
