#include <cmath>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/ops/optimizer.hpp>

namespace kernelry {
namespace {

const Operator& adamw_op = declare(adamw_step,
                                   {.name = "adamw_step",
                                    .family = "optimizer",
                                    .inputs = "inout p, any g, inout statistic m, inout statistic v",
                                    .results = "p",
                                    .help = "One step of AdamW, in place on the parameter and its two "
                                            "moments. g may have another dtype than p."},
                                   {{"step", &AdamwOptions::step},
                                    {"lr", &AdamwOptions::lr},
                                    {"beta1", &AdamwOptions::beta1},
                                    {"beta2", &AdamwOptions::beta2},
                                    {"eps", &AdamwOptions::eps},
                                    {"weight_decay", &AdamwOptions::weight_decay}});

constexpr std::string_view adamw_body =
    "adamw(p, g, m, v, next_p, next_m, next_v, m_rate, v_rate, decay, step_size, v_correction, eps)";

const Elementwise adamw_elements({.module = "optimizer",
                                  .name = "adamw_step",
                                  .inputs = "p, auto g, real m, real v",
                                  .numbers = "m_rate, v_rate, decay, step_size, v_correction, eps",
                                  .outputs = "next_p, real next_m, real next_v",
                                  .body = adamw_body,
                                  .file = "ops/optimizer/adamw.kr"});

const Elementwise adamw_schedule(
    {.module = "optimizer",
     .name = "adamw_schedule",
     .inputs = "i64 step, real lr",
     .numbers = "log_beta1, log_beta2, weight_decay",
     .outputs = "real decay, real step_size, real v_correction",
     .body = "schedule(step, lr, log_beta1, log_beta2, weight_decay, decay, step_size, v_correction)",
     .file = "ops/optimizer/adamw.kr"});

const Elementwise adamw_scheduled(
    {.module = "optimizer",
     .name = "adamw_scheduled",
     .inputs = "p, auto g, real m, real v, real decay, real step_size, real v_correction",
     .numbers = "m_rate, v_rate, eps",
     .outputs = "next_p, real next_m, real next_v",
     .body = adamw_body,
     .file = "ops/optimizer/adamw.kr"});

}  // namespace

Tensor adamw_step(const Tensor& p, const Tensor& g, const Tensor& m, const Tensor& v,
                  const AdamwOptions& options) {
  Call call(adamw_op, {p, g, m, v}, options);
  for (const Tensor* other : {&g, &m, &v}) call.check_shape(*other, p.shape());
  const std::int64_t step = options.step->value();
  const double lr = options.lr.value();
  call.check(step >= 1 || options.step->tensor(), "step is {}, and counts from 1", step);
  call.check_advances("step", options.step->tensor());
  call.check(options.beta1 >= 0 && options.beta1 < 1, "beta1 is {}, and must be in [0, 1)", options.beta1);
  call.check(options.beta2 >= 0 && options.beta2 < 1, "beta2 is {}, and must be in [0, 1)", options.beta2);
  call.check_not_negative("lr", lr);
  call.check_not_negative("eps", options.eps);
  call.check_not_negative("weight_decay", options.weight_decay);

  // Where a tensor holds the step or the rate, the device works out what the host otherwise does.
  std::array<Tensor, 3> factors;
  if (options.step->tensor() || options.lr.tensor()) {
    const Tensor steps = call.varying("step", *options.step, DType::i64);
    const Tensor rate = call.varying("lr", options.lr, m.dtype());
    for (Tensor& factor : factors) factor = Tensor::empty({}, m.dtype(), call.device());
    adamw_schedule.run(call, {steps, rate}, {factors[0], factors[1], factors[2]},
                       {std::log(options.beta1), std::log(options.beta2), options.weight_decay});
  }

  const Tensor& next_p = call.updated(p);
  const Tensor& next_m = call.updated(m);
  const Tensor& next_v = call.updated(v);
  if (factors[0]) {
    adamw_scheduled.run(call, {next_p, g, next_m, next_v, factors[0], factors[1], factors[2]},
                        {next_p, next_m, next_v}, {1 - options.beta1, 1 - options.beta2, options.eps});
    return call.finish();
  }
  adamw_elements.run(call, {next_p, g, next_m, next_v}, {next_p, next_m, next_v},
                     {1 - options.beta1, 1 - options.beta2, 1 - lr * options.weight_decay,
                      lr / (1 - std::pow(options.beta1, step)),
                      1 / std::sqrt(1 - std::pow(options.beta2, step)), options.eps});
  return call.finish();
}

}  // namespace kernelry
