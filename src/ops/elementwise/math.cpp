#include "ops/elementwise/table.hpp"

namespace kernelry {

KERNELRY_UNARY(sqrt, floats, "sqrt(x)", "The square root.")
KERNELRY_UNARY(rsqrt, floats, "rsqrt(x)", "1 / sqrt(x).")

KERNELRY_UNARY(exp, floats, "exp(x)", "e to the power x.")
KERNELRY_UNARY(exp2, floats, "exp2(x)", "2 to the power x.")
KERNELRY_UNARY(exp10, floats, "exp10(x)", "10 to the power x.")
KERNELRY_UNARY(expm1, floats, "expm1(x)", "exp(x) - 1, accurate near 0.")
KERNELRY_UNARY(log, floats, "log(x)", "The natural logarithm.")
KERNELRY_UNARY(log2, floats, "log2(x)", "The logarithm to base 2.")
KERNELRY_UNARY(log1p, floats, "log1p(x)", "log(1 + x), accurate near 0.")

KERNELRY_UNARY(sin, floats, "sin(x)", "The sine.")
KERNELRY_UNARY(cos, floats, "cos(x)", "The cosine.")
KERNELRY_UNARY(tan, floats, "tan(x)", "The tangent.")
KERNELRY_UNARY(asin, floats, "asin(x)", "The inverse sine.")
KERNELRY_UNARY(acos, floats, "acos(x)", "The inverse cosine.")
KERNELRY_UNARY(atan, floats, "atan(x)", "The inverse tangent.")

KERNELRY_UNARY(sinh, floats, "sinh(x)", "The hyperbolic sine.")
KERNELRY_UNARY(cosh, floats, "cosh(x)", "The hyperbolic cosine.")
KERNELRY_UNARY(asinh, floats, "asinh(x)", "The inverse hyperbolic sine.")
KERNELRY_UNARY(acosh, floats, "acosh(x)", "The inverse hyperbolic cosine.")
KERNELRY_UNARY(atanh, floats, "atanh(x)", "The inverse hyperbolic tangent.")
KERNELRY_UNARY(erf, floats, "erf(x)", "The error function.")

}  // namespace kernelry
