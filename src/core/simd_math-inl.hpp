// Math on Highway vectors, shared by the executor and the operators' CPU forms. Included once per target.
#if defined(KERNELRY_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELRY_SIMD_MATH_INL
#undef KERNELRY_SIMD_MATH_INL
#else
#define KERNELRY_SIMD_MATH_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// exp of f32 lanes within 2 ULP, with C's answers at NaN and both infinities.
template <class D>
HWY_INLINE hn::Vec<D> exp_f32(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  const auto clamped = hn::Min(hn::Max(x, hn::Set(d, -104.0F)), hn::Set(d, 89.0F));
  const auto n = hn::NearestInt(hn::Mul(clamped, hn::Set(d, 1.44269504F)));
  const auto k = hn::ConvertTo(d, n);
  const auto r = hn::MulAdd(k, hn::Set(d, 2.12194440e-4F), hn::MulAdd(k, hn::Set(d, -0.693359375F), clamped));
  auto series = hn::Set(d, 1.0F / 5040);
  for (const float term : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, r, hn::Set(d, term));
  }
  // 2^n in two halves, so that the result can overflow or be subnormal.
  const auto half = hn::ShiftRight<1>(n);
  const auto bias = hn::Set(di, 127);
  const auto low = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(half, bias)));
  const auto high = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::Sub(n, half), bias)));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Mul(hn::Mul(series, low), high));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
