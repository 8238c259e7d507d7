// Normalization. Variances are biased, and the statistics of f16 and bf16 are f32.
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

}  // namespace kernelry
