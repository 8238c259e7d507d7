#include "ops/elementwise/table.hpp"

namespace kernelry {

Tensor map_elements(Call& call, const Elementwise& function, List<TensorRef> inputs, const Tensor& out,
                    List<Scalar> numbers) {
  const Tensor& y = call.output(out, call.broadcast_shape(), call.dtype(), Writes::elementwise);
  function.run(call, inputs, {y}, numbers);
  return call.finish();
}

KERNELRY_UNARY(neg, reals, "-x", "-x.")
KERNELRY_UNARY(abs, reals, "abs(x)", "The magnitude of x.")

KERNELRY_BINARY(add, "a, b", reals | complexes, "a + b", "a + b.")
KERNELRY_BINARY(sub, "a, b", reals | complexes, "a - b", "a - b.")
KERNELRY_BINARY(mul, "a, b", reals | complexes, "a * b", "a * b.")
KERNELRY_BINARY(div, "a, b", floats, "a / b", "a / b.")
KERNELRY_BINARY(pow, "a, b", floats, "pow(a, b)", "a to the power b.")
KERNELRY_BINARY(minimum, "a, b", reals, "min(a, b)", "The lesser of a and b, or NaN if either is.")
KERNELRY_BINARY(maximum, "a, b", reals, "max(a, b)", "The greater of a and b, or NaN if either is.")

KERNELRY_WITH_SCALAR(add_scalar, reals, "x + value", "x + value.")
KERNELRY_WITH_SCALAR(sub_scalar, reals, "x - value", "x - value.")
KERNELRY_WITH_SCALAR(rsub_scalar, reals, "value - x", "value - x.")
KERNELRY_WITH_SCALAR(mul_scalar, reals, "x * value", "x * value.")
KERNELRY_WITH_SCALAR(div_scalar, floats, "x / value", "x / value.")
KERNELRY_WITH_SCALAR(pow_scalar, floats, "power(x, value)", "x to the power value.")

}  // namespace kernelry
