#include "ops/normalization/batch_norm_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/normalization/batch_norm_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// A stretch is of one channel.
template <class Real>
void fold_affine_gradients(void* total, const HostStretch& stretch) {
  const auto input = [&](int k) { return static_cast<const Real*>(stretch.inputs[k]); };
  const auto mean = splat(*input(2));
  const auto scale = splat<Real>(1 / std::sqrt(*input(3) + stretch.numbers[0]));
  const auto normalized = [&](auto g, auto x) HWY_ATTR { return g * ((x - mean) * scale); };
  const double weighted = sum_of(stretch.length, normalized, ReadAhead<Real>{input(0), stretch.length},
                                 ReadAhead<Real>{input(1), stretch.length});
  add_total<AffineGradients<Real>>(total, {weighted, sum_of(stretch.length, input(0))});
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

HostReducer affine_gradients_on_cpu(DType dtype) {
  return float_reducer_of<AffineGradients>(dtype, KERNELRY_FLOAT_FORM(fold_affine_gradients, dtype));
}

}  // namespace kernelry
#endif
