// The operators whose result is one of their operands.
#include <cmath>

#include "ops/elementwise/table.hpp"

namespace kernelry {
namespace {

const Operator& where_op = declare(where, {.name = "where",
                                           .family = "elementwise",
                                           .inputs = "condition condition, promoted a, promoted b",
                                           .dtypes = any_dtype,
                                           .help = "a where the condition holds, else b."});
const Elementwise where_elements({.module = "elementwise",
                                  .name = "where",
                                  .dtypes = any_dtype,
                                  .inputs = "bool condition, promoted a, promoted b",
                                  .body = "y = condition ? a : b"});

const Operator& clamp_op = declare(clamp,
                                   {.name = "clamp",
                                    .family = "elementwise",
                                    .inputs = "x",
                                    .dtypes = reals,
                                    .help = "x, raised to min and then lowered to max."},
                                   {{"min", &ClampOptions::min}, {"max", &ClampOptions::max}});
const Elementwise clamp_elements({.module = "elementwise",
                                  .name = "clamp",
                                  .dtypes = reals,
                                  .inputs = "x",
                                  .numbers = "low, high",
                                  .body = "y = clamp(x, low, high)"});

/// The bounds that change no value of the dtype.
std::pair<Scalar, Scalar> widest_bounds(DType dtype) {
  if (!is_integer(dtype)) return {-HUGE_VAL, HUGE_VAL};
  const IntegerRange range(dtype);
  return {range.least, range.greatest};
}

}  // namespace

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b, const OutputOptions& options) {
  Call call(where_op, {condition, a, b}, options);
  return map_elements(call, where_elements, {condition, a, b}, options.out);
}

Tensor clamp(const Tensor& x, const ClampOptions& options) {
  Call call(clamp_op, {x}, options);
  call.check(options.min || options.max, "min and max are both unset: give one at least");
  const auto [least, greatest] = widest_bounds(x.dtype());
  return map_elements(
      call, clamp_elements, {x}, options.out,
      {call.number("min", options.min.value_or(least)), call.number("max", options.max.value_or(greatest))});
}

}  // namespace kernelry
