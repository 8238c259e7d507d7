#include "ops/elementwise/table.hpp"

namespace kernelry {

KERNELRY_UNARY(relu, floats, "max(x, 0)", "max(x, 0).")
KERNELRY_BINARY(relu_backward, "g, x", floats, "x <= 0 ? 0 : g", "The gradient of relu.")

namespace {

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
  return Elementwise({.name = name, .inputs = inputs, .body = body, .helpers = elementwise_helpers});
}

const Elementwise gelu_forms[] = {activation("gelu", "x", "y = x * normal_below(x)"),
                                  activation("gelu_tanh", "x", "y = x * nearly_normal_below(x)")};
const Elementwise gelu_backward_forms[] = {
    activation("gelu_backward", "g, x", "y = g * gelu_slope(x)"),
    activation("gelu_tanh_backward", "g, x", "y = g * gelu_tanh_slope(x)")};

}  // namespace

Tensor gelu(const Tensor& x, const GeluOptions& options) {
  Call call(gelu_op, {x});
  return map_elements(call, gelu_forms[call.choice("approximate", options.approximate)], {x}, options.out);
}

Tensor gelu_backward(const Tensor& g, const Tensor& x, const GeluOptions& options) {
  Call call(gelu_backward_op, {g, x});
  const Elementwise& form = gelu_backward_forms[call.choice("approximate", options.approximate)];
  return map_elements(call, form, {g, x}, options.out);
}

}  // namespace kernelry
