#include "ops/elementwise/table.hpp"

namespace kernelry {

KERNELRY_MATH(sqrt, "The square root.")
KERNELRY_UNARY(rsqrt, floats, "rsqrt(x)", "1 / sqrt(x).")

KERNELRY_MATH(exp, "e to the power x.")
KERNELRY_UNARY(exp2, floats, "exp2(x)", "2 to the power x.")
KERNELRY_UNARY(exp10, floats, "exp10(x)", "10 to the power x.")
KERNELRY_MATH(expm1, "exp(x) - 1, accurate near 0.")
KERNELRY_MATH(log, "The natural logarithm.")
KERNELRY_MATH(log2, "The logarithm to base 2.")
KERNELRY_MATH(log10, "The logarithm to base 10.")
KERNELRY_MATH(log1p, "log(1 + x), accurate near 0.")

KERNELRY_MATH(sin, "The sine.")
KERNELRY_MATH(cos, "The cosine.")
KERNELRY_MATH(tan, "The tangent.")
KERNELRY_MATH(asin, "The inverse sine.")
KERNELRY_MATH(acos, "The inverse cosine.")
KERNELRY_MATH(atan, "The inverse tangent.")

KERNELRY_MATH(sinh, "The hyperbolic sine.")
KERNELRY_MATH(cosh, "The hyperbolic cosine.")
KERNELRY_MATH(tanh, "The hyperbolic tangent.")
KERNELRY_MATH(asinh, "The inverse hyperbolic sine.")
KERNELRY_MATH(acosh, "The inverse hyperbolic cosine.")
KERNELRY_MATH(atanh, "The inverse hyperbolic tangent.")
KERNELRY_UNARY(erf, floats, "erf(x)", "The error function.")

KERNELRY_BINARY(atan2, promoted_pair, floats, "atan2(a, b)", "The angle of the point (b, a).")
KERNELRY_BINARY(hypot, promoted_pair, floats, "hypot(a, b)", "sqrt(a^2 + b^2), with no overflow on the way.")
KERNELRY_BINARY(logaddexp, promoted_pair, floats,
                "a == b ? a + log(real(2)) : max(a, b) + log1p(exp(-fabs(a - b)))",
                "log(exp(a) + exp(b)), with no overflow on the way.")
KERNELRY_BINARY(copysign, promoted_pair, floats, "copysign(a, b)", "a with the sign of b.")
KERNELRY_BINARY(nextafter, promoted_pair, floats, "next_after(a, b)", "The next value after a toward b.")

}  // namespace kernelry
