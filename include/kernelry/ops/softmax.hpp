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
