// Losses. `reduction` is "none" for a loss at each element, or "mean" or "sum" for one number. But for
// nll_loss, x and target broadcast together, and any weights broadcast to that shape, which dx has too. g has
// the shape of the loss.
#pragma once

#include <string>

#include <kernelry/attributes.hpp>

namespace kernelry {

struct LossOptions {
  std::string reduction = "mean";
  Tensor out;
};

/// (x - target)^2.
KERNELRY_API Tensor mse_loss(const Tensor& x, const Tensor& target, const LossOptions& options = {});
KERNELRY_API Tensor mse_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                      const LossOptions& options = {});

/// |x - target|.
KERNELRY_API Tensor l1_loss(const Tensor& x, const Tensor& target, const LossOptions& options = {});
KERNELRY_API Tensor l1_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                     const LossOptions& options = {});

/// Of probabilities: an x or a target outside [0, 1] is invalid_argument. Each logarithm is held at -100 or
/// more.
KERNELRY_API Tensor binary_cross_entropy(const Tensor& x, const Tensor& target, const Tensor& weight = {},
                                         const LossOptions& options = {});
KERNELRY_API Tensor binary_cross_entropy_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                                  const Tensor& weight = {}, const LossOptions& options = {});

/// Of sigmoid(x). pos_weight scales the term of the positive class.
KERNELRY_API Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target,
                                                     const Tensor& weight = {}, const Tensor& pos_weight = {},
                                                     const LossOptions& options = {});
KERNELRY_API Tensor binary_cross_entropy_with_logits_backward(const Tensor& g, const Tensor& x,
                                                              const Tensor& target, const Tensor& weight = {},
                                                              const Tensor& pos_weight = {},
                                                              const LossOptions& options = {});

struct SmoothL1LossOptions {
  std::string reduction = "mean";
  double beta = 1;
  Tensor out;
};

/// |x - target| - beta / 2, and a parabola where the gap is less than beta.
KERNELRY_API Tensor smooth_l1_loss(const Tensor& x, const Tensor& target,
                                   const SmoothL1LossOptions& options = {});
KERNELRY_API Tensor smooth_l1_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                            const SmoothL1LossOptions& options = {});

struct HuberLossOptions {
  std::string reduction = "mean";
  double delta = 1;
  Tensor out;
};

/// delta times the smooth_l1_loss whose beta is delta.
KERNELRY_API Tensor huber_loss(const Tensor& x, const Tensor& target, const HuberLossOptions& options = {});
KERNELRY_API Tensor huber_loss_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                        const HuberLossOptions& options = {});

struct KlDivOptions {
  std::string reduction = "mean";
  /// Whether target holds logarithms, as x does.
  bool log_target = false;
  Tensor out;
};

/// target (log(target) - x).
KERNELRY_API Tensor kl_div(const Tensor& x, const Tensor& target, const KlDivOptions& options = {});
KERNELRY_API Tensor kl_div_backward(const Tensor& g, const Tensor& x, const Tensor& target,
                                    const KlDivOptions& options = {});

struct WeightedLoss {
  Tensor loss;
  /// The sum of the weights of the targets that count, in x's dtype. It is 0 if the reduction is "none".
  Tensor total_weight;
};

struct NllLossOptions {
  /// The mean is over total_weight.
  std::string reduction = "mean";
  /// A target with this value does not count.
  std::int64_t ignore_index = -100;
  WeightedLoss out;
};

/// -weight[c] x[n, c, ...] for each class c in target[N, ...]. x may also be [C], with one target. A class
/// that x lacks is index_out_of_range.
KERNELRY_API WeightedLoss nll_loss(const Tensor& x, const Tensor& target, const Tensor& weight = {},
                                   const NllLossOptions& options = {});

struct NllLossBackwardOptions {
  Required<Integers> input_shape;
  std::string reduction = "mean";
  std::int64_t ignore_index = -100;
  Tensor out;
};

KERNELRY_API Tensor nll_loss_backward(const Tensor& g, const Tensor& target, const Tensor& total_weight,
                                      const Tensor& weight, const NllLossBackwardOptions& options);

}  // namespace kernelry
