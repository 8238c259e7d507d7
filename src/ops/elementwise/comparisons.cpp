#include "ops/elementwise/table.hpp"

#define KERNELRY_COMPARISON(function, dtype_set, symbol)                                  \
  const Operator& function##_op = declare(function, {.name = #function,                   \
                                                     .family = "elementwise",             \
                                                     .inputs = "a, b",                    \
                                                     .dtypes = (dtype_set),               \
                                                     .help = "Whether a " symbol " b."}); \
  const Elementwise function##_elements({.module = "elementwise",                         \
                                         .name = #function,                               \
                                         .dtypes = (dtype_set),                           \
                                         .inputs = "a, b",                                \
                                         .outputs = "bool y",                             \
                                         .body = "y = a " symbol " b"});                  \
  Tensor function(const Tensor& a, const Tensor& b, const OutputOptions& options) {       \
    return compare(function##_op, function##_elements, a, b, options);                    \
  }

namespace kernelry {
namespace {

Tensor compare(const Operator& op, const Elementwise& relation, const Tensor& a, const Tensor& b,
               const OutputOptions& options) {
  Call call(op, {a, b}, options);
  relation.run(call, {a, b},
               {call.output(options.out, call.broadcast_shape(), DType::boolean, Writes::elementwise)});
  return call.finish();
}

}  // namespace

KERNELRY_COMPARISON(eq, reals | booleans, "==")
KERNELRY_COMPARISON(ne, reals | booleans, "!=")
KERNELRY_COMPARISON(lt, reals, "<")
KERNELRY_COMPARISON(le, reals, "<=")
KERNELRY_COMPARISON(gt, reals, ">")
KERNELRY_COMPARISON(ge, reals, ">=")

}  // namespace kernelry
