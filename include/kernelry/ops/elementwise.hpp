// Functions of each element. Operands broadcast as in NumPy.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

KERNELRY_API Tensor add(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor sub(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor mul(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor div(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor pow(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor minimum(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor maximum(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

KERNELRY_API Tensor neg(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor abs(const Tensor& x, const OutputOptions& options = {});

/// These give bools.
KERNELRY_API Tensor eq(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor ne(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor lt(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor le(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor gt(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor ge(const Tensor& a, const Tensor& b, const OutputOptions& options = {});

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

KERNELRY_API Tensor relu(const Tensor& x, const OutputOptions& options = {});
KERNELRY_API Tensor relu_backward(const Tensor& g, const Tensor& x, const OutputOptions& options = {});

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

}  // namespace kernelry
