#include "ops/elementwise/table.hpp"

namespace kernelry {

Tensor map_elements(Call& call, const Elementwise& function, List<TensorRef> inputs, const Tensor& out,
                    List<Scalar> numbers) {
  const Tensor& y = call.output(out, call.broadcast_shape(), call.dtype(), Writes::elementwise);
  function.run(call, inputs, {y}, numbers);
  return call.finish();
}

KERNELRY_UNARY(neg, reals, "-x", "-x.")
KERNELRY_UNARY(sign, floats, "x > 0 ? 1 : x < 0 ? -1 : 0", "1 above zero, -1 below it, and else 0.")
KERNELRY_UNARY(reciprocal, floats, "1 / x", "1 / x.")
KERNELRY_UNARY(round, floats, "rint(x)", "The nearest whole number. Halves go to even.")
KERNELRY_UNARY(floor, floats, "floor(x)", "x rounded down.")
KERNELRY_UNARY(ceil, floats, "ceil(x)", "x rounded up.")
KERNELRY_UNARY(trunc, floats, "trunc(x)", "x rounded toward zero.")
KERNELRY_UNARY(frac, floats, "x - trunc(x)", "x - trunc(x).")

KERNELRY_BINARY(add, "a, b", reals | complexes, "a + b", "a + b.")
KERNELRY_BINARY(sub, "a, b", reals | complexes, "a - b", "a - b.")
KERNELRY_BINARY(mul, "a, b", reals | complexes, "a * b", "a * b.")
KERNELRY_BINARY(div, "a, b", floats, "a / b", "a / b.")
KERNELRY_BINARY(pow, "a, b", floats, "pow(a, b)", "a to the power b.")
KERNELRY_BINARY(minimum, "a, b", reals, "min(a, b)", "The lesser of a and b, or NaN if either is.")
KERNELRY_BINARY(maximum, "a, b", reals, "max(a, b)", "The greater of a and b, or NaN if either is.")
KERNELRY_BINARY(min_magnitude, "a, b", floats, "fabs(a) <= fabs(b) ? a : b",
                "a where abs(a) <= abs(b), else b.")
KERNELRY_BINARY(max_magnitude, "a, b", floats, "fabs(a) >= fabs(b) ? a : b",
                "a where abs(a) >= abs(b), else b.")

KERNELRY_WITH_SCALAR(add_scalar, reals, "x + value", "x + value.")
KERNELRY_WITH_SCALAR(sub_scalar, reals, "x - value", "x - value.")
KERNELRY_WITH_SCALAR(rsub_scalar, reals, "value - x", "value - x.")
KERNELRY_WITH_SCALAR(mul_scalar, reals, "x * value", "x * value.")
KERNELRY_WITH_SCALAR(div_scalar, floats, "x / value", "x / value.")
KERNELRY_WITH_SCALAR(pow_scalar, floats, "power(x, value)", "x to the power value.")

KERNELRY_ELEMENTWISE(lerp, "a, b", "weight", floats, "interpolated(a, b, weight)", "a + weight * (b - a).",
                     {OptionField("weight", &LerpOptions::weight)});

Tensor lerp(const Tensor& a, const Tensor& b, const LerpOptions& options) {
  Call call(lerp_op, {a, b}, options);
  return map_elements(call, lerp_elements, {a, b}, options.out, {call.number("weight", *options.weight)});
}

}  // namespace kernelry
