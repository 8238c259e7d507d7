// The softmax family.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct SoftmaxOptions {
  std::int64_t dim = -1;
  Tensor out;
};

KERNELRY_API Tensor softmax(const Tensor& x, const SoftmaxOptions& options = {});
/// y is softmax's result.
KERNELRY_API Tensor softmax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options = {});

KERNELRY_API Tensor log_softmax(const Tensor& x, const SoftmaxOptions& options = {});
KERNELRY_API Tensor log_softmax_backward(const Tensor& g, const Tensor& y,
                                         const SoftmaxOptions& options = {});

/// max(x - t, 0), with the t that makes the sum 1.
KERNELRY_API Tensor sparsemax(const Tensor& x, const SoftmaxOptions& options = {});
KERNELRY_API Tensor sparsemax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options = {});

/// The softmax of x over its Euclidean norm.
KERNELRY_API Tensor spherical_softmax(const Tensor& x, const SoftmaxOptions& options = {});
KERNELRY_API Tensor spherical_softmax_backward(const Tensor& g, const Tensor& x,
                                               const SoftmaxOptions& options = {});

struct TaylorSoftmaxOptions {
  std::int64_t dim = -1;
  /// From 0 to 32.
  std::int64_t order = 2;
  bool subtract_max = false;
  Tensor out;
};

/// Softmax with exp's Taylor polynomial, held at 1e-10 or more, in its place.
KERNELRY_API Tensor taylor_softmax(const Tensor& x, const TaylorSoftmaxOptions& options = {});
KERNELRY_API Tensor taylor_softmax_backward(const Tensor& g, const Tensor& x,
                                            const TaylorSoftmaxOptions& options = {});

struct GumbelSample {
  Tensor y;
  Tensor soft;
};

struct GumbelSoftmaxOptions {
  std::int64_t dim = -1;
  double tau = 1;
  bool hard = false;
  GumbelSample out;
};

/// soft is softmax((x + noise) / tau). y is the same or, if hard, one-hot at its first maximum.
KERNELRY_API GumbelSample gumbel_softmax(const Tensor& x, const Tensor& noise,
                                         const GumbelSoftmaxOptions& options = {});

struct GumbelSoftmaxBackwardOptions {
  std::int64_t dim = -1;
  double tau = 1;
  /// The gradient is soft's either way.
  bool hard = false;
  Tensor out;
};

KERNELRY_API Tensor gumbel_softmax_backward(const Tensor& g, const Tensor& soft,
                                            const GumbelSoftmaxBackwardOptions& options = {});

struct CrossEntropyOptions {
  /// A target with this value gives a loss and a gradient of 0.
  std::int64_t ignore_index = -100;
  Tensor out;
};

/// The loss of each row of logits[N, C] for its class in target[N].
KERNELRY_API Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                                  const CrossEntropyOptions& options = {});
KERNELRY_API Tensor cross_entropy_backward(const Tensor& g, const Tensor& logits, const Tensor& target,
                                           const CrossEntropyOptions& options = {});

}  // namespace kernelry
