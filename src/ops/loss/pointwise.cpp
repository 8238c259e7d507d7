// The losses that have a term for each element of x.
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/ops/loss.hpp>

#include "ops/loss/reducing.hpp"

namespace kernelry {
namespace {

/// The kernels of a helper in formulas.kr.
struct Formula {
  explicit Formula(const std::string& name)
      : each({.module = "loss",
              .name = name,
              .inputs = "x, target, weight, pos_weight",
              .numbers = "parameter",
              .body = "y = weighted(" + name + ", x, target, weight, pos_weight, parameter).value",
              .file = "ops/loss/formulas.kr"}),
        total({.module = "loss",
               .name = name + "_total",
               .source = "#define FORMULA " + name + "\n#include \"ops/loss/total.kr\"\n",
               .inputs = "x, target, weight, pos_weight",
               .numbers = "parameter, i32 is_mean",
               .state = "real sum, real shrunk",
               .ignores_position = true,
               .reduces_all_dims = true}),
        gradient({.module = "loss",
                  .name = name + "_backward",
                  .inputs = "x, target, weight, pos_weight, g",
                  .numbers = "parameter, share",
                  .outputs = "dx",
                  .body = "dx = weighted(" + name +
                          ", x, target, weight, pos_weight, parameter).slope * (g * share)",
                  .file = "ops/loss/formulas.kr"}) {}

  Elementwise each;
  Reduction total;
  Elementwise gradient;
};

/// The tensors that a formula takes. The weights may be absent.
struct Predictions {
  const Tensor& x;
  const Tensor& target;
  Tensor weight;
  Tensor pos_weight;

  Shape checked_shape(const Call& call) const {
    const std::optional<Shape> both = broadcast_shapes(x.shape(), target.shape());
    if (!both) call.fail("target has shape {}, which does not broadcast with {}", target.shape(), x.shape());
    const Shape& shape = *both;
    for (const auto& [name, factor] : {std::pair("weight", &weight), std::pair("pos_weight", &pos_weight)}) {
      call.check(broadcast_shapes(shape, factor->shape()) == shape,
                 "{} has shape {}, which does not broadcast to {}", name, factor->shape(), shape);
    }
    return shape;
  }
};

/// The number that a formula takes, from the attribute that gives it.
double parameter_of(const Call&, const LossOptions&) { return 0; }
double parameter_of(const Call&, const KlDivOptions& options) { return options.log_target ? 1 : 0; }

double parameter_of(const Call& call, const SmoothL1LossOptions& options) {
  call.check_not_negative("beta", options.beta);
  return options.beta;
}

double parameter_of(const Call& call, const HuberLossOptions& options) {
  call.check(options.delta > 0, "delta is {}, and must be more than 0", options.delta);
  return options.delta;
}

/// A row of the table: a loss and its gradient.
template <class Options>
class PointwiseLoss {
public:
  PointwiseLoss(const std::string& name, auto forward, auto backward, const Formula& formula,
                const std::string& weights, std::string_view help, const auto&... fields)
      : forward_(declare(forward,
                         {.name = name,
                          .family = "loss",
                          .inputs = "x, target" + weights,
                          .results = "loss",
                          .help = help},
                         {reduction_field<Options>(), fields...})),
        backward_(declare(backward,
                          {.name = name + "_backward",
                           .family = "loss",
                           .inputs = "g, x, target" + weights,
                           .results = "dx",
                           .help = "The gradient of " + name + " for x."},
                          {reduction_field<Options>(), fields...})),
        formula_(formula) {}

  Tensor loss(const Options& options, const auto&... inputs) const {
    Call call(forward_, {inputs...}, options);
    const Predictions p{inputs...};
    const Shape shape = p.checked_shape(call);
    const Reducing reducing = reducing_of(call, options.reduction);
    const double parameter = parameter_of(call, options);
    if (reducing == Reducing::none) {
      const Tensor& y = call.output(options.out, shape, call.dtype(), Writes::elementwise);
      formula_.each.run(call, {p.x, p.target, p.weight, p.pos_weight}, {y}, {parameter});
    } else {
      formula_.total.run(
          call, all_dims(shape.size()), {call.input(p.x).expand(shape), p.target, p.weight, p.pos_weight},
          {call.output(options.out, {}, call.dtype())}, {parameter, int{reducing == Reducing::mean}});
    }
    return call.finish();
  }

  Tensor gradient(const Options& options, const Tensor& g, const auto&... inputs) const {
    Call call(backward_, {g, inputs...}, options);
    const Predictions p{inputs...};
    const Shape shape = p.checked_shape(call);
    const Reducing reducing = reducing_of(call, options.reduction);
    const double parameter = parameter_of(call, options);
    call.check_shape(g, loss_shape(reducing, shape));
    const Tensor& dx = call.output(options.out, shape, call.dtype(), Writes::elementwise);
    const std::int64_t terms = reducing == Reducing::mean ? std::max<std::int64_t>(dx.numel(), 1) : 1;
    formula_.gradient.run(call, {p.x, p.target, p.weight, p.pos_weight, g}, {dx}, {parameter, 1.0 / terms});
    return call.finish();
  }

private:
  const Operator& forward_;
  const Operator& backward_;
  const Formula& formula_;
};

const Formula squared_error("squared_error");
const Formula smooth_l1("smooth_l1");
const Formula huber("huber");
const Formula binary_entropy("binary_entropy");
const Formula logit_entropy("logit_entropy");
const Formula divergence("divergence");

const PointwiseLoss<LossOptions> mse_row("mse_loss", mse_loss, mse_loss_backward, squared_error, "",
                                         "(x - target)^2.");
const PointwiseLoss<LossOptions> l1_row("l1_loss", l1_loss, l1_loss_backward, smooth_l1, "",
                                        "abs(x - target).");
const PointwiseLoss<SmoothL1LossOptions> smooth_l1_row(
    "smooth_l1_loss", smooth_l1_loss, smooth_l1_loss_backward, smooth_l1, "",
    "abs(x - target) - beta / 2, and a parabola where the gap is less than beta.",
    OptionField("beta", &SmoothL1LossOptions::beta));
const PointwiseLoss<HuberLossOptions> huber_row("huber_loss", huber_loss, huber_loss_backward, huber, "",
                                                "delta times the smooth_l1_loss whose beta is delta.",
                                                OptionField("delta", &HuberLossOptions::delta));
const PointwiseLoss<LossOptions> binary_row(
    "binary_cross_entropy", binary_cross_entropy, binary_cross_entropy_backward, binary_entropy, ", weight?",
    "-weight (target log(x) + (1 - target) log(1 - x)). x and target must be from 0 to 1.");
const PointwiseLoss<LossOptions> logits_row(
    "binary_cross_entropy_with_logits", binary_cross_entropy_with_logits,
    binary_cross_entropy_with_logits_backward, logit_entropy, ", weight?, pos_weight?",
    "The binary_cross_entropy of sigmoid(x), with the positive class's term scaled by pos_weight.");
const PointwiseLoss<KlDivOptions> kl_div_row(
    "kl_div", kl_div, kl_div_backward, divergence, "",
    "target (log(target) - x). With log_target, target holds logarithms.",
    OptionField("log_target", &KlDivOptions::log_target));

}  // namespace

Tensor mse_loss(const Tensor& x, const Tensor& target, const LossOptions& options) {
  return mse_row.loss(options, x, target);
}

Tensor mse_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target, const LossOptions& options) {
  return mse_row.gradient(options, g, x, target);
}

Tensor l1_loss(const Tensor& x, const Tensor& target, const LossOptions& options) {
  return l1_row.loss(options, x, target);
}

Tensor l1_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target, const LossOptions& options) {
  return l1_row.gradient(options, g, x, target);
}

Tensor smooth_l1_loss(const Tensor& x, const Tensor& target, const SmoothL1LossOptions& options) {
  return smooth_l1_row.loss(options, x, target);
}

Tensor smooth_l1_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                               const SmoothL1LossOptions& options) {
  return smooth_l1_row.gradient(options, g, x, target);
}

Tensor huber_loss(const Tensor& x, const Tensor& target, const HuberLossOptions& options) {
  return huber_row.loss(options, x, target);
}

Tensor huber_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                           const HuberLossOptions& options) {
  return huber_row.gradient(options, g, x, target);
}

Tensor binary_cross_entropy(const Tensor& x, const Tensor& target, const Tensor& weight,
                            const LossOptions& options) {
  return binary_row.loss(options, x, target, weight);
}

Tensor binary_cross_entropy_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                     const Tensor& weight, const LossOptions& options) {
  return binary_row.gradient(options, g, x, target, weight);
}

Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target, const Tensor& weight,
                                        const Tensor& pos_weight, const LossOptions& options) {
  return logits_row.loss(options, x, target, weight, pos_weight);
}

Tensor binary_cross_entropy_with_logits_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                                 const Tensor& weight, const Tensor& pos_weight,
                                                 const LossOptions& options) {
  return logits_row.gradient(options, g, x, target, weight, pos_weight);
}

Tensor kl_div(const Tensor& x, const Tensor& target, const KlDivOptions& options) {
  return kl_div_row.loss(options, x, target);
}

Tensor kl_div_backward(const Tensor& g, const Tensor& x, const Tensor& target, const KlDivOptions& options) {
  return kl_div_row.gradient(options, g, x, target);
}

}  // namespace kernelry
