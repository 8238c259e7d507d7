// Optimizer steps, which work in place.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct AdamwOptions {
  /// From 1.
  Required<Varying<std::int64_t>> step;
  Varying<double> lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

/// Updates the parameter p and its moments m and v from the gradient g, and returns p. The moments start as
/// zeros, and are f32 for an f16 or bf16 parameter.
KERNELRY_API Tensor adamw_step(const Tensor& p, const Tensor& g, const Tensor& m, const Tensor& v,
                               const AdamwOptions& options);

}  // namespace kernelry
