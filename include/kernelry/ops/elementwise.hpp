// Functions of each element. Operands broadcast as in NumPy, and those of arithmetic and
// comparisons may have different dtypes.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

KERNELRY_API Tensor add(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor sub(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor mul(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor div(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor floor_divide(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor remainder(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor pow(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor minimum(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor maximum(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
/// The one of lesser or greater magnitude, and a if they are equal.
KERNELRY_API Tensor min_magnitude(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor max_magnitude(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

KERNELRY_API Tensor neg(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor abs(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor sign(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor sqrt(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor rsqrt(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor reciprocal(const Tensor& x, const OutputOptions& options = {});
/// Halves go to even.
KERNELRY_API Tensor round(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor floor(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor ceil(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor trunc(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor frac(const Tensor& x, const OutputOptions& options = {});

KERNELRY_API Tensor sin(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor cos(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor tan(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor sinh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor cosh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor asin(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor acos(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor atan(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor asinh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor acosh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor atanh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor erf(const Tensor& x, const OutputOptions& options = {});

KERNELRY_API Tensor exp(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor exp2(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor exp10(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor expm1(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor log(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor log2(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor log10(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor log1p(const Tensor& x, const OutputOptions& options = {});

KERNELRY_API Tensor atan2(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor hypot(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor logaddexp(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor copysign(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor nextafter(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

KERNELRY_API Tensor bitwise_not(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor bitwise_and(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor bitwise_or(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor bitwise_xor(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor bitwise_left_shift(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor bitwise_right_shift(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

KERNELRY_API Tensor real(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor imag(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor conj(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor complex(const Tensor& re, const Tensor& im, const OutputOptions& options = {});

/// These give bools.
KERNELRY_API Tensor isnan(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor isinf(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor isfinite(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor signbit(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor eq(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor ne(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor lt(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor le(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor gt(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor ge(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

KERNELRY_API Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b,
                          const OutputOptions& options = {});

struct ScalarOptions {
  Required<Scalar> value;
  Tensor out;
};

KERNELRY_API Tensor add_scalar(const Tensor& x, const ScalarOptions& options);
KERNELRY_API Tensor sub_scalar(const Tensor& x, const ScalarOptions& options);
KERNELRY_API Tensor rsub_scalar(const Tensor& x, const ScalarOptions& options);
KERNELRY_API Tensor mul_scalar(const Tensor& x, const ScalarOptions& options);
KERNELRY_API Tensor div_scalar(const Tensor& x, const ScalarOptions& options);
KERNELRY_API Tensor pow_scalar(const Tensor& x, const ScalarOptions& options);

/// One bound at least is set.
struct ClampOptions {
  std::optional<Scalar> min;
  std::optional<Scalar> max;
  Tensor out;
};

KERNELRY_API Tensor clamp(const Tensor& x, const ClampOptions& options);

struct LerpOptions {
  Required<double> weight;
  Tensor out;
};

/// a + weight (b - a).
KERNELRY_API Tensor lerp(const Tensor& a, const Tensor& b, const LerpOptions& options);

KERNELRY_API Tensor relu(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor relu_backward(const Tensor& g, const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor sigmoid(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor sigmoid_backward(const Tensor& g, const Tensor& y, const OutputOptions& options = {});
KERNELRY_API Tensor tanh(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor tanh_backward(const Tensor& g, const Tensor& y, const OutputOptions& options = {});
KERNELRY_API Tensor mish(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor mish_backward(const Tensor& g, const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor silu(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor silu_backward(const Tensor& g, const Tensor& x, const OutputOptions& options = {});
inline Tensor swish(const Tensor& x, const OutputOptions& options = {}) { return silu(x, options); }
KERNELRY_API Tensor swiglu(const Tensor& gate, const Tensor& up, const OutputOptions& options = {});

struct SwigluGradients {
  Tensor dgate;
  Tensor dup;
};

struct SwigluBackwardOptions {
  SwigluGradients out;
};

KERNELRY_API SwigluGradients swiglu_backward(const Tensor& g, const Tensor& gate, const Tensor& up,
                                             const SwigluBackwardOptions& options = {});

struct EluOptions {
  double alpha = 1;
  Tensor out;
};

KERNELRY_API Tensor elu(const Tensor& x, const EluOptions& options = {});
KERNELRY_API Tensor elu_backward(const Tensor& g, const Tensor& x, const EluOptions& options = {});

struct GeluOptions {
  /// "none" or "tanh".
  std::string approximate = "none";
  Tensor out;
};

KERNELRY_API Tensor gelu(const Tensor& x, const GeluOptions& options = {});
KERNELRY_API Tensor gelu_backward(const Tensor& g, const Tensor& x, const GeluOptions& options = {});

struct CastOptions {
  Required<DType> dtype;
  Tensor out;
};

/// Rounds to nearest even between floats. To an integer it truncates and saturates, and NaN gives 0.
KERNELRY_API Tensor cast(const Tensor& x, const CastOptions& options);

struct FullOptions {
  Required<Integers> shape;
  Required<Scalar> value;
  DType dtype = DType::f32;
  /// If unset, out's device or the best one.
  std::optional<Device> device;
  Tensor out;
};

KERNELRY_API Tensor full(const FullOptions& options);

struct ArangeOptions {
  Scalar start = 0;
  Required<Scalar> stop;
  Scalar step = 1;
  DType dtype = DType::f32;
  /// If unset, out's device or the best one.
  std::optional<Device> device;
  Tensor out;
};

/// start, start + step and so on, short of stop.
KERNELRY_API Tensor arange(const ArangeOptions& options);

}  // namespace kernelry
