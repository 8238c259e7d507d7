// Normalization. Variances are biased, and the statistics of f16 and bf16 are f32. w and b may each have
// any float dtype, and dw and db have w's.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct Normalized {
  Tensor y;
  Tensor mean;
  Tensor var;
};

struct NormOptions {
  double eps = 1e-5;
  Normalized out;
};

/// Over the trailing dims that w spans. The mean and the variance have the leading dims.
KERNELRY_API Normalized layer_norm(const Tensor& x, const Tensor& w, const Tensor& b,
                                   const NormOptions& options = {});
KERNELRY_API Normalized layer_norm(const Tensor& x, const Tensor& w, const NormOptions& options = {});

struct NormGradients {
  Tensor dx;
  Tensor dw;
  Tensor db;
};

struct NormBackwardOptions {
  double eps = 1e-5;
  NormGradients out;
};

KERNELRY_API NormGradients layer_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w,
                                               const Tensor& mean, const Tensor& var,
                                               const NormBackwardOptions& options = {});

/// Over all dims but 1, with this batch's statistics, which have a value for each channel. b may be absent,
/// here and in batch_norm_inference.
KERNELRY_API Normalized batch_norm(const Tensor& x, const Tensor& w, const Tensor& b,
                                   const NormOptions& options = {});
KERNELRY_API NormGradients batch_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w,
                                               const Tensor& mean, const Tensor& var,
                                               const NormBackwardOptions& options = {});

struct GroupNormOptions {
  Required<std::int64_t> groups;
  double eps = 1e-5;
  Normalized out;
};

/// Over each group of neighbouring channels of each item of x[N, C, ...]. w and b are [C], and either may be
/// absent. The mean and the variance are [N, groups].
KERNELRY_API Normalized group_norm(const Tensor& x, const Tensor& w, const Tensor& b,
                                   const GroupNormOptions& options);

struct GroupNormBackwardOptions {
  Required<std::int64_t> groups;
  double eps = 1e-5;
  NormGradients out;
};

/// If w is absent, dw and db have x's dtype.
KERNELRY_API NormGradients group_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w,
                                               const Tensor& mean, const Tensor& var,
                                               const GroupNormBackwardOptions& options);

struct EpsOptions {
  double eps = 1e-5;
  Tensor out;
};

KERNELRY_API Tensor batch_norm_inference(const Tensor& x, const Tensor& w, const Tensor& b,
                                         const Tensor& mean, const Tensor& var,
                                         const EpsOptions& options = {});

/// Over the trailing dims that w spans.
KERNELRY_API Tensor rms_norm(const Tensor& x, const Tensor& w, const EpsOptions& options = {});

struct RmsNormGradients {
  Tensor dx;
  Tensor dw;
};

struct RmsNormBackwardOptions {
  double eps = 1e-5;
  RmsNormGradients out;
};

KERNELRY_API RmsNormGradients rms_norm_backward(const Tensor& g, const Tensor& x, const Tensor& w,
                                                const RmsNormBackwardOptions& options = {});

struct NormalizedSum {
  Tensor y;
  Tensor sum;
};

struct AddRmsNormOptions {
  double eps = 1e-5;
  NormalizedSum out;
};

/// x + residual, and its rms_norm, in one pass.
KERNELRY_API NormalizedSum add_rms_norm(const Tensor& x, const Tensor& residual, const Tensor& w,
                                        const AddRmsNormOptions& options = {});
/// g is y's gradient, and g_sum, which may be absent, is the sum's. dx serves both x and the residual.
KERNELRY_API RmsNormGradients add_rms_norm_backward(const Tensor& g, const Tensor& sum, const Tensor& w,
                                                    const Tensor& g_sum = {},
                                                    const RmsNormBackwardOptions& options = {});

}  // namespace kernelry
