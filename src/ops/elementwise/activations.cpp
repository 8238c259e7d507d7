#include "ops/elementwise/table.hpp"

namespace kernelry {

KERNELRY_UNARY(relu, floats, "max(x, 0)", "max(x, 0).")
KERNELRY_BINARY(relu_backward, "g, x", floats, "x <= 0 ? 0 : g", "The gradient of relu.")
KERNELRY_UNARY(sigmoid, floats, "logistic(x)", "1 / (1 + exp(-x)).")
KERNELRY_BINARY(sigmoid_backward, "g, y", floats, "g * ((1 - y) * y)",
                "The gradient of sigmoid, from its result.")
KERNELRY_BINARY(tanh_backward, "g, y", floats, "g * (1 - y * y)", "The gradient of tanh, from its result.")
KERNELRY_UNARY(mish, floats, "mish(x)", "x * tanh(log(1 + exp(x))).")
KERNELRY_BINARY(mish_backward, "g, x", floats, "g * mish_slope(x)", "The gradient of mish.")
KERNELRY_BINARY(silu_backward, "g, x", floats, "g * silu_slope(x)", "The gradient of silu.")

KERNELRY_BINARY(swiglu, "gate, up", floats, "ample_divide(gate, 1 + ample_exp(-gate)) * up",
                "silu(gate) * up.")

KERNELRY_ELEMENTWISE(elu, "x", "alpha", floats, "x > 0 ? x : alpha * expm1(x)",
                     "x above zero, else alpha * (exp(x) - 1).", {OptionField("alpha", &EluOptions::alpha)});
KERNELRY_ELEMENTWISE(elu_backward, "g, x", "alpha", floats, "x > 0 ? g : g * (alpha * exp(x))",
                     "The gradient of elu.", {OptionField("alpha", &EluOptions::alpha)});

namespace {

const Operator& silu_op = declare(
    silu,
    {.name = "silu", .aliases = "swish", .family = "elementwise", .inputs = "x", .help = "x * sigmoid(x)."});

const Operator& swiglu_backward_op =
    declare(swiglu_backward, {.name = "swiglu_backward",
                              .family = "elementwise",
                              .inputs = "g, gate, up",
                              .results = "dgate, dup",
                              .help = "The gradients of swiglu, for inputs of one shape."});
const Elementwise swiglu_backward_elements(
    {.module = "elementwise",
     .name = "swiglu_backward",
     .inputs = "g, gate, up",
     .outputs = "dgate, dup",
     .body = "dgate = g * silu_slope(gate) * up; dup = g * (gate * logistic(gate))",
     .file = elementwise_helpers});

const OptionField approximate("approximate", &GeluOptions::approximate, "none, tanh");

const Operator& gelu_op = declare(gelu,
                                  {.name = "gelu",
                                   .family = "elementwise",
                                   .inputs = "x",
                                   .help = "x times the normal distribution's probability below x."},
                                  {approximate});
const Operator& gelu_backward_op = declare(
    gelu_backward,
    {.name = "gelu_backward", .family = "elementwise", .inputs = "g, x", .help = "The gradient of gelu."},
    {approximate});

Elementwise activation(std::string_view name, std::string_view inputs, std::string_view body) {
  return Elementwise(
      {.module = "elementwise", .name = name, .inputs = inputs, .body = body, .file = elementwise_helpers});
}

const Elementwise silu_elements = activation("silu", "x", "y = ample_divide(x, 1 + ample_exp(-x))");
const Elementwise gelu_forms[] = {activation("gelu", "x", "y = x * normal_below(x)"),
                                  activation("gelu_tanh", "x", "y = x * nearly_normal_below(x)")};
const Elementwise gelu_backward_forms[] = {
    activation("gelu_backward", "g, x", "y = g * gelu_slope(x)"),
    activation("gelu_tanh_backward", "g, x", "y = g * gelu_tanh_slope(x)")};

}  // namespace

Tensor silu(const Tensor& x, const OutputOptions& options) {
  Call call(silu_op, {x}, options);
  return map_elements(call, silu_elements, {x}, options.out);
}

SwigluGradients swiglu_backward(const Tensor& g, const Tensor& gate, const Tensor& up,
                                const SwigluBackwardOptions& options) {
  Call call(swiglu_backward_op, {g, gate, up}, options);
  call.check_shape(gate, g.shape());
  call.check_shape(up, g.shape());
  const Tensor& dgate = call.output(options.out.dgate, g.shape(), g.dtype(), Writes::elementwise);
  const Tensor& dup = call.output(options.out.dup, g.shape(), g.dtype(), Writes::elementwise);
  swiglu_backward_elements.run(call, {g, gate, up}, {dgate, dup});
  return call.finish<SwigluGradients>();
}

Tensor elu(const Tensor& x, const EluOptions& options) {
  Call call(elu_op, {x}, options);
  return map_elements(call, elu_elements, {x}, options.out, {call.number("alpha", options.alpha)});
}

Tensor elu_backward(const Tensor& g, const Tensor& x, const EluOptions& options) {
  Call call(elu_backward_op, {g, x}, options);
  return map_elements(call, elu_backward_elements, {g, x}, options.out,
                      {call.number("alpha", options.alpha)});
}

Tensor gelu(const Tensor& x, const GeluOptions& options) {
  Call call(gelu_op, {x}, options);
  return map_elements(call, gelu_forms[call.choice("approximate", options.approximate)], {x}, options.out);
}

Tensor gelu_backward(const Tensor& g, const Tensor& x, const GeluOptions& options) {
  Call call(gelu_backward_op, {g, x}, options);
  const Elementwise& form = gelu_backward_forms[call.choice("approximate", options.approximate)];
  return map_elements(call, form, {g, x}, options.out);
}

}  // namespace kernelry
