#include "ops/elementwise/table.hpp"

namespace kernelry {

Tensor map_elements(Call& call, const Elementwise& function, List<TensorRef> inputs, const Tensor& out,
                    List<Scalar> numbers) {
  const Tensor& y = call.output(out, call.broadcast_shape(), call.dtype(), Writes::elementwise);
  function.run(call, inputs, {y}, numbers);
  return call.finish();
}

KERNELRY_UNARY(neg, reals | complexes, "-x", "-x.")
KERNELRY_UNARY(sign, reals | complexes, "by_kind(x, sign_of, complex_sign)",
               "1 above zero, -1 below it, and else 0. Of a complex x, x / abs(x).")
KERNELRY_UNARY(reciprocal, floats | complexes, "real(1) / x", "1 / x.")
KERNELRY_UNARY(round, floats | complexes, "by_kind(x, rint, complex_rint)",
               "The nearest whole number. Halves go to even.")
KERNELRY_UNARY(floor, floats, "floor(x)", "x rounded down.")
KERNELRY_UNARY(ceil, floats, "ceil(x)", "x rounded up.")
KERNELRY_UNARY(trunc, floats, "trunc(x)", "x rounded toward zero.")
KERNELRY_UNARY(frac, floats, "x - trunc(x)", "x - trunc(x).")

KERNELRY_BINARY(add, promoted_pair, reals | complexes | booleans, "a + b", "a + b.")
KERNELRY_BINARY(sub, promoted_pair, reals | complexes, "a - b", "a - b.")
KERNELRY_BINARY(mul, promoted_pair, reals | complexes | booleans, "a * b", "a * b.")
KERNELRY_BINARY(div, promoted_pair, floats | complexes, "a / b", "a / b.")
KERNELRY_BINARY(floor_divide, promoted_pair, reals, "floored_quotient(a, b)",
                "a / b, rounded down. An integer over 0 gives 0.")
KERNELRY_BINARY(remainder, promoted_pair, reals, "floored_remainder(a, b)",
                "What floor_divide leaves, which has the sign of b. For an integer b of 0 it is 0.")
KERNELRY_BINARY(pow, promoted_pair, reals | complexes, "any_power(a, b)",
                "a to the power b. Of integers, a fraction is cut to 0.")
KERNELRY_BINARY(minimum, promoted_pair, reals, "min(a, b)", "The lesser of a and b, or NaN if either is.")
KERNELRY_BINARY(maximum, promoted_pair, reals, "max(a, b)", "The greater of a and b, or NaN if either is.")
KERNELRY_BINARY(min_magnitude, "a, b", floats, "fabs(a) <= fabs(b) ? a : b",
                "a where abs(a) <= abs(b), else b.")
KERNELRY_BINARY(max_magnitude, "a, b", floats, "fabs(a) >= fabs(b) ? a : b",
                "a where abs(a) >= abs(b), else b.")

KERNELRY_UNARY(bitwise_not, integers | booleans, "is_same(T, bool) ? x ^ 1 : ~x", "Each bit turned over.")
KERNELRY_BINARY(bitwise_and, promoted_pair, integers | booleans, "a & b", "The bits that both have.")
KERNELRY_BINARY(bitwise_or, promoted_pair, integers | booleans, "a | b", "The bits that either has.")
KERNELRY_BINARY(bitwise_xor, promoted_pair, integers | booleans, "a ^ b", "The bits that just one has.")
KERNELRY_BINARY(bitwise_left_shift, promoted_pair, integers, "u64(b) < 8 * sizeof(T) ? a << b : 0",
                "a shifted up by b bits. A b that is negative or past the width shifts all out.")
KERNELRY_BINARY(
    bitwise_right_shift, promoted_pair, integers, "u64(b) < 8 * sizeof(T) ? a >> b : a < 0 ? -1 : 0",
    "a shifted down by b bits, with its sign. A b that is negative or past the width shifts all out.")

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
