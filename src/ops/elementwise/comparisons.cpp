// The functions whose result is a truth.
#include "ops/elementwise/table.hpp"

#define KERNELRY_TRUTH(function, input_names, dtype_set, expression, help_text) \
  const Operator& function##_op = declare(function, {.name = #function,         \
                                                     .family = "elementwise",   \
                                                     .inputs = (input_names),   \
                                                     .dtypes = (dtype_set),     \
                                                     .help = (help_text)});     \
  const Elementwise function##_elements({.module = "elementwise",               \
                                         .name = #function,                     \
                                         .dtypes = (dtype_set),                 \
                                         .inputs = (input_names),               \
                                         .outputs = "bool y",                   \
                                         .body = "y = " expression,             \
                                         .file = "ops/elementwise/truths.kr"})

#define KERNELRY_PROPERTY(function, dtypes, expression, help)       \
  KERNELRY_TRUTH(function, "x", dtypes, expression, help);          \
  Tensor function(const Tensor& x, const OutputOptions& options) {  \
    return judge(function##_op, function##_elements, {x}, options); \
  }

#define KERNELRY_RELATION(function, dtypes, expression, help)                       \
  KERNELRY_TRUTH(function, promoted_pair, dtypes, expression, help);                \
  Tensor function(const Tensor& a, const Tensor& b, const OutputOptions& options) { \
    return judge(function##_op, function##_elements, {a, b}, options);              \
  }

namespace kernelry {
namespace {

Tensor judge(const Operator& op, const Elementwise& function, List<TensorRef> inputs,
             const OutputOptions& options) {
  Call call(op, inputs, options);
  function.run(call, inputs,
               {call.output(options.out, call.broadcast_shape(), DType::boolean, Writes::elementwise)});
  return call.finish();
}

}  // namespace

KERNELRY_RELATION(eq, reals | booleans | complexes, "a == b", "Whether a == b.")
KERNELRY_RELATION(ne, reals | booleans | complexes, "a != b", "Whether a != b.")
KERNELRY_RELATION(lt, reals, "a < b", "Whether a < b.")
KERNELRY_RELATION(le, reals, "a <= b", "Whether a <= b.")
KERNELRY_RELATION(gt, reals, "a > b", "Whether a > b.")
KERNELRY_RELATION(ge, reals, "a >= b", "Whether a >= b.")

KERNELRY_PROPERTY(isnan, floats | complexes, "in_some_part(x, isnan)", "Whether x, or a part of it, is NaN.")
KERNELRY_PROPERTY(isinf, floats | complexes, "in_some_part(x, isinf)",
                  "Whether x, or a part of it, is infinite.")
KERNELRY_PROPERTY(isfinite, floats | complexes, "!in_some_part(x, [](auto part) { return !isfinite(part); })",
                  "Whether x is neither infinite nor NaN.")
KERNELRY_PROPERTY(signbit, floats, "signbit(x)", "Whether x's sign is negative, as that of -0 is.")

}  // namespace kernelry
