// The operators whose result's dtype is an attribute.
#include "ops/elementwise/table.hpp"

namespace kernelry {
namespace {

const Operator& cast_op =
    declare(cast,
            {.name = "cast",
             .family = "elementwise",
             .inputs = "x",
             .dtypes = any_dtype,
             .help = "x as another dtype. A float is the nearest, with ties to even. An integer wraps from "
                     "an integer, and is truncated and saturated from a float, with 0 for NaN."},
            {{"dtype", &CastOptions::dtype}});

const Elementwise cast_elements({.module = "elementwise",
                                 .name = "cast",
                                 .dtypes = any_dtype,
                                 .inputs = "x",
                                 .outputs = "auto y",
                                 .body = "y = converted(x)",
                                 .file = "ops/elementwise/cast.kr"});

const Operator& full_op = declare(
    full, {.name = "full", .family = "elementwise", .dtypes = any_dtype, .help = "A tensor of one value."},
    {{"shape", &FullOptions::shape},
     {"value", &FullOptions::value},
     {"dtype", &FullOptions::dtype},
     {"device", &FullOptions::device}});

const Elementwise full_elements({.module = "elementwise",
                                 .name = "full",
                                 .dtypes = floats | byte_floats | integers | booleans,
                                 .numbers = "value",
                                 .body = "y = value"});
const Elementwise full_complex({.module = "elementwise",
                                .name = "full",
                                .dtypes = complexes,
                                .numbers = "typeof(real().re) value",
                                .body = "y = real(value, 0)"});

}  // namespace

Tensor cast(const Tensor& x, const CastOptions& options) {
  Call call(cast_op, {x}, options);
  const DType dtype = *options.dtype;
  call.check(any_dtype.contains(dtype), "dtype {} is not known", static_cast<int>(dtype));
  if (dtype != x.dtype()) call.also_needs(dtype);
  const Tensor& y = call.output(options.out, x.shape(), dtype, Writes::elementwise);
  if (dtype == x.dtype()) {
    y.copy_from(x);
  } else {
    cast_elements.run(call, {x}, {y});
  }
  return call.finish();
}

Tensor full(const FullOptions& options) {
  Call call(full_op, options);
  const Scalar value = call.number("value", *options.value);
  const Tensor& y = call.output(options.out, call.shape("shape", *options.shape), options.dtype);
  (is_complex(options.dtype) ? full_complex : full_elements).run(call, {}, {y}, {value});
  return call.finish();
}

}  // namespace kernelry
