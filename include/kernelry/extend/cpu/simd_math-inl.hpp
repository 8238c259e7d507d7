// Math on Highway vectors, for the operators' CPU implementations. Included once per target.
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

/// first + rest[0] x + rest[1] x^2 + ...
template <class D, class... Rest>
HWY_INLINE hn::Vec<D> polynomial(D d, [[maybe_unused]] hn::Vec<D> x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(d, first);
  } else {
    return hn::MulAdd(polynomial(d, x, rest...), x, hn::Set(d, first));
  }
}

/// e^x / 2^n for the nearest whole n. The low bits of `power` are n + bias.
template <int bias, class D>
HWY_INLINE hn::Vec<D> exp_fraction(D d, hn::Vec<D> x, hn::Vec<hn::RebindToUnsigned<D>>& power) {
  const auto rounder = hn::Set(d, 0x1.8p23F + bias);
  const auto rounded = hn::MulAdd(x, hn::Set(d, 1.44269504F), rounder);
  const auto n = hn::Sub(rounded, rounder);
  const auto r = hn::MulAdd(n, hn::Set(d, 2.12194440e-4F), hn::MulAdd(n, hn::Set(d, -0.693359375F), x));
  power = hn::BitCast(hn::RebindToUnsigned<D>(), rounded);
  return polynomial(d, r, 1, 1, 0.5F, 0.166665763F, 0.0416665561F, 0.008363178F, 0.00139261817F);
}

/// exp of f32 lanes within 2 ULP, with C's answers at NaN and both infinities.
template <class D>
HWY_INLINE hn::Vec<D> exp_f32(D d, hn::Vec<D> x) {
  const auto least = hn::Set(d, -104.0F);
  const auto most = hn::Set(d, 89.0F);
  // Arithmetic that underflows is slow, so the lanes that round to 0, as a mask's do, are left out of it.
  const auto vanishes = hn::Lt(x, least);
  hn::Vec<hn::RebindToUnsigned<D>> power;
  const auto fraction =
      exp_fraction<254>(d, hn::IfThenZeroElse(vanishes, hn::IfThenElse(hn::Gt(x, most), most, x)), power);
  // 2^n in two halves, so that the result can overflow or be subnormal.
  const auto half = hn::ShiftRight<1>(power);
  const auto low = hn::BitCast(d, hn::ShiftLeft<23>(half));
  const auto high = hn::BitCast(d, hn::ShiftLeft<23>(hn::Sub(power, half)));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::Mul(fraction, low), high));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
