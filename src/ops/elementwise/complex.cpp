// The operators between complex values and their parts.
#include "ops/elementwise/table.hpp"

namespace kernelry {

KERNELRY_UNARY(conj, complexes, "conj(x)", "The complex conjugate.")

namespace {

const Operator& real_op = declare(
    real,
    {.name = "real", .family = "elementwise", .inputs = "x", .dtypes = complexes, .help = "The real part."});
const Operator& imag_op = declare(imag, {.name = "imag",
                                         .family = "elementwise",
                                         .inputs = "x",
                                         .dtypes = complexes,
                                         .help = "The imaginary part."});
const Operator& abs_op = declare(abs, {.name = "abs",
                                       .family = "elementwise",
                                       .inputs = "x",
                                       .dtypes = reals | complexes,
                                       .help = "The magnitude of x, which is real for a complex x."});
const Operator& complex_op = declare(complex, {.name = "complex",
                                               .family = "elementwise",
                                               .inputs = "re, im",
                                               .dtypes = {DType::f32, DType::f64},
                                               .help = "re + i im: c32 from f32, and c64 from f64."});

Elementwise of_complex(std::string_view name, std::string_view body) {
  return Elementwise({.module = "elementwise",
                      .name = name,
                      .dtypes = complexes,
                      .inputs = "x",
                      .outputs = "typeof(real().re) y",
                      .body = body});
}

const Elementwise real_part = of_complex("real", "y = x.re");
const Elementwise imaginary_part = of_complex("imag", "y = x.im");
const Elementwise complex_magnitude = of_complex("abs", "y = abs(x)");
const Elementwise real_magnitude(
    {.module = "elementwise", .name = "abs", .dtypes = reals, .inputs = "x", .body = "y = abs(x)"});
const Elementwise c32_of_parts({.module = "elementwise",
                                .name = "complex",
                                .dtypes = {DType::f32},
                                .inputs = "re, im",
                                .outputs = "c32 y",
                                .body = "y = c32(re, im)"});
const Elementwise c64_of_parts({.module = "elementwise",
                                .name = "complex",
                                .dtypes = {DType::f64},
                                .inputs = "re, im",
                                .outputs = "c64 y",
                                .body = "y = c64(re, im)"});

Tensor map_to_real(const Operator& op, const Elementwise& function, const Tensor& x,
                   const OutputOptions& options) {
  Call call(op, {x}, options);
  function.run(call, {x},
               {call.output(options.out, x.shape(), x.dtype() == DType::c32 ? DType::f32 : DType::f64)});
  return call.finish();
}

}  // namespace

Tensor real(const Tensor& x, const OutputOptions& options) {
  return map_to_real(real_op, real_part, x, options);
}

Tensor imag(const Tensor& x, const OutputOptions& options) {
  return map_to_real(imag_op, imaginary_part, x, options);
}

Tensor abs(const Tensor& x, const OutputOptions& options) {
  if (is_complex(x.dtype())) return map_to_real(abs_op, complex_magnitude, x, options);
  Call call(abs_op, {x}, options);
  return map_elements(call, real_magnitude, {x}, options.out);
}

Tensor complex(const Tensor& re, const Tensor& im, const OutputOptions& options) {
  Call call(complex_op, {re, im}, options);
  const bool is_wide = re.dtype() == DType::f64;
  const Tensor& y = call.output(options.out, call.broadcast_shape(), is_wide ? DType::c64 : DType::c32);
  (is_wide ? c64_of_parts : c32_of_parts).run(call, {re, im}, {y});
  return call.finish();
}

}  // namespace kernelry
