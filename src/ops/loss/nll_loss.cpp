#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/loss.hpp>

#include "ops/loss/reducing.hpp"

namespace kernelry {
namespace {

#include "ops/loss/nll_plan.kr"

const Operator& nll_op = declare(
    nll_loss,
    {.name = "nll_loss",
     .family = "loss",
     .inputs = "x, index target, weight?",
     .results = "loss, total_weight",
     .help =
         "-weight[c] x[n, c, ...] for each class c in target[N, ...]. The mean is over the total weight."},
    {reduction_field<NllLossOptions>(), {"ignore_index", &NllLossOptions::ignore_index}});

const Operator& nll_backward_op = declare(nll_loss_backward,
                                          {.name = "nll_loss_backward",
                                           .family = "loss",
                                           .inputs = "g, index target, total_weight, weight?",
                                           .results = "dx",
                                           .help = "The gradient of nll_loss for x."},
                                          {{"input_shape", &NllLossBackwardOptions::input_shape},
                                           reduction_field<NllLossBackwardOptions>(),
                                           {"ignore_index", &NllLossBackwardOptions::ignore_index}});

KernelTemplate::Description nll_kernel(const char* name) {
  return {.module = "loss",
          .operation = name,
          .file = "ops/loss/nll_loss.kr",
          .entry_point = name,
          .dtypes = floats.list()};
}

const KernelTemplate pick_classes(nll_kernel("nll_loss"));
const KernelTemplate mark_classes(nll_kernel("nll_loss_backward"));

const Reduction nll_total({.module = "loss",
                           .name = "nll_total",
                           .file = "ops/loss/nll_total.kr",
                           .inputs = "real losses, real weights",
                           .numbers = "i32 is_mean",
                           .state = "real sum, real shrunk, real weight",
                           .outputs = "loss, total_weight",
                           .ignores_position = true,
                           .reduces_all_dims = true});

/// Checks the shapes, and gives x's as [items, classes, places].
Shape shape_by_class(const Call& call, const Shape& x, const Tensor& target, const Tensor& weight) {
  call.check_least_rank("x", x, 1);
  call.check_size(x, call.dtype());
  const int dim = std::min(x.size() - 1, 1);
  call.check_shape(target, reduced_shape(x, 1U << dim));
  call.check_shape(weight, {x[dim]});
  const AroundDim around(x, dim);
  return {around.outer, around.length, around.inner};
}

Classes classes_of(const Tensor& x, std::int64_t ignore_index) {
  const Shape& strides = x.strides();
  return {ignore_index, x.size(1), x.size(2), x.size(0) * x.size(2), {strides[0], strides[1], strides[2]}};
}

void launch_for_targets(const KernelTemplate& kernel, const Call& call, const Tensor& target,
                        const auto&... arguments) {
  if (target.numel() == 0) return;
  kernel.get(call.device(), call.dtype(), {group_size(call.device())})
      .launch(Items{target.numel()}, arguments...);
}

void fill_with_zeros(const Tensor& x) {
  full({.shape = x.shape(), .value = 0, .dtype = x.dtype(), .out = x});
}

}  // namespace

WeightedLoss nll_loss(const Tensor& x, const Tensor& target, const Tensor& weight,
                      const NllLossOptions& options) {
  Call call(nll_op, {x, target, weight}, options);
  const Tensor scores = call.input(x).reshape(shape_by_class(call, x.shape(), target, weight));
  const Reducing reducing = reducing_of(call, options.reduction);
  const Tensor& loss =
      call.output(options.out.loss, loss_shape(reducing, target.shape()), x.dtype(), Writes::contiguous);
  const Tensor& total_weight = call.output(options.out.total_weight, {}, x.dtype());
  const auto pick = [&](const Tensor& losses, const Tensor& weights) {
    launch_for_targets(pick_classes, call, target, scores, call.contiguous(target), call.contiguous(weight),
                       losses, weights, classes_of(scores, options.ignore_index));
  };
  if (reducing == Reducing::none) {
    pick(loss, {});
    fill_with_zeros(total_weight);
  } else {
    const Tensor losses = Tensor::empty({target.numel()}, widened(x.dtype()), call.device());
    const Tensor weights = Tensor::empty(losses.shape(), losses.dtype(), call.device());
    pick(losses, weights);
    nll_total.run(call, all_dims(1), {losses, weights}, {loss, total_weight},
                  {int{reducing == Reducing::mean}});
  }
  return call.finish<WeightedLoss>();
}

Tensor nll_loss_backward(const Tensor& g, const Tensor& target, const Tensor& total_weight,
                         const Tensor& weight, const NllLossBackwardOptions& options) {
  Call call(nll_backward_op, {g, target, total_weight, weight}, options);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const Shape by_class = shape_by_class(call, shape, target, weight);
  const Reducing reducing = reducing_of(call, options.reduction);
  call.check_shape(g, loss_shape(reducing, target.shape()));
  call.check_shape(total_weight, {});
  const Tensor dx = call.output(options.out, shape, g.dtype(), Writes::contiguous).reshape(by_class);
  fill_with_zeros(dx);
  launch_for_targets(mark_classes, call, target, call.contiguous(g), call.contiguous(target),
                     call.contiguous(weight),
                     reducing == Reducing::mean ? call.input(total_weight) : Tensor(), dx,
                     classes_of(dx, options.ignore_index), std::int64_t{reducing == Reducing::none});
  return call.finish();
}

}  // namespace kernelry
