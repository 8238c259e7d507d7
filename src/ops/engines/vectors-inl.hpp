// Loops over packed arrays, for the CPU forms of row functions. Included once per target. The functions that
// they take work on Highway vectors, and are marked HWY_ATTR.
#if defined(KERNELRY_OPS_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELRY_OPS_VECTORS_INL
#undef KERNELRY_OPS_VECTORS_INL
#else
#define KERNELRY_OPS_VECTORS_INL
#endif

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/simd_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
using Vector = hn::Vec<hn::ScalableTag<Real>>;

template <class Real>
inline constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<Real>());

template <class Real>
HWY_INLINE Vector<Real> splat(Real value) {
  return hn::Set(hn::ScalableTag<Real>(), value);
}

template <class Real>
HWY_INLINE Vector<Real> load(const Real* values) {
  return hn::LoadU(hn::ScalableTag<Real>(), values);
}

/// Fewer values than a vector holds. The other lanes repeat the first.
template <class Real>
HWY_INLINE Vector<Real> load_few(const Real* values, std::int64_t count) {
  Real padded[lanes<Real>];
  for (std::int64_t i = 0; i < lanes<Real>; ++i) padded[i] = values[i < count ? i : 0];
  return load(padded);
}

HWY_INLINE Vector<float> exp(Vector<float> x) { return exp_f32(hn::ScalableTag<float>(), x); }

HWY_INLINE Vector<double> exp(Vector<double> x) {
  double values[lanes<double>];
  hn::StoreU(x, hn::ScalableTag<double>(), values);
  for (double& value : values) value = std::exp(value);
  return load(values);
}

/// y[i] = function(inputs[i]...), where y may be an input.
template <class Real, class Function, class... Inputs>
HWY_INLINE void map(std::int64_t count, Real* y, Function function, const Inputs*... inputs) {
  const hn::ScalableTag<Real> d;
  std::int64_t i = 0;
  for (; i + lanes<Real> <= count; i += lanes<Real>) hn::StoreU(function(load(inputs + i)...), d, y + i);
  if (i == count) return;
  Real last[lanes<Real>];
  hn::StoreU(function(load_few(inputs + i, count - i)...), d, last);
  std::copy_n(last, count - i, y + i);
}

/// The sum of function(x[i], others[i]...).
template <class Real, class Function, class... Inputs>
HWY_INLINE double sum_of(std::int64_t count, Function function, const Real* x, const Inputs*... others) {
  const hn::ScalableTag<Real> d;
  constexpr std::int64_t step = lanes<Real>;
  // Short chains in vectors, which are then added in f64.
  constexpr std::int64_t block = 128 * step;
  double total = 0;
  for (std::int64_t i = 0; i < count;) {
    const std::int64_t end = std::min(count, i + block);
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (; i + 2 * step <= end; i += 2 * step) {
      even += function(load(x + i), load(others + i)...);
      odd += function(load(x + i + step), load(others + i + step)...);
    }
    for (; i + step <= end; i += step) even += function(load(x + i), load(others + i)...);
    if (i < end) {
      const auto last = function(load_few(x + i, end - i), load_few(others + i, end - i)...);
      odd += hn::IfThenElseZero(hn::FirstN(d, end - i), last);
      i = end;
    }
    total += hn::GetLane(hn::SumOfLanes(d, even + odd));
  }
  return total;
}

template <class Real>
HWY_INLINE double sum_of(std::int64_t count, const Real* x) {
  return sum_of(
      count, [](auto value) HWY_ATTR { return value; }, x);
}

template <class Real>
HWY_INLINE double dot_of(std::int64_t count, const Real* a, const Real* b) {
  const auto product = [](auto x, auto y) HWY_ATTR { return x * y; };
  return sum_of(count, product, a, b);
}

/// The greatest value. Where there is a NaN, any of the values.
template <class Real>
HWY_INLINE Real max_of(std::int64_t count, const Real* x) {
  constexpr std::int64_t step = lanes<Real>;
  auto even = splat(-std::numeric_limits<Real>::infinity());
  auto odd = even;
  std::int64_t i = 0;
  for (; i + 2 * step <= count; i += 2 * step) {
    even = hn::Max(even, load(x + i));
    odd = hn::Max(odd, load(x + i + step));
  }
  for (; i < count; i += step) even = hn::Max(even, load_few(x + i, count - i));
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<Real>(), hn::Max(even, odd)));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
