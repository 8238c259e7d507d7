// Loops over contiguous arrays, for the CPU implementations of row functions. Included once per target. The
// functions that they take work on Highway vectors, and are marked HWY_ATTR.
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

#include <kernelry/extend/cpu/simd_math-inl.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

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
#if HWY_MEM_OPS_MIGHT_FAULT
  Real padded[lanes<Real>];
  for (std::int64_t i = 0; i < lanes<Real>; ++i) padded[i] = values[i < count ? i : 0];
  return load(padded);
#else
  const hn::ScalableTag<Real> d;
  const auto wanted = hn::FirstN(d, count);
  return hn::IfThenElse(wanted, hn::MaskedLoad(wanted, d, values), splat(*values));
#endif
}

/// The first lanes of the vector.
template <class Real>
HWY_INLINE void store_few(Vector<Real> vector, Real* values, std::int64_t count) {
  const hn::ScalableTag<Real> d;
#if HWY_MEM_OPS_MIGHT_FAULT
  Real all[lanes<Real>];
  hn::StoreU(vector, d, all);
  std::copy_n(all, count, values);
#else
  hn::BlendedStore(vector, hn::FirstN(d, count), d, values);
#endif
}

/// An input whose loads ask for what follows it, as the next row does, to arrive during the arithmetic.
template <class Real>
struct ReadAhead {
  ReadAhead operator+(std::int64_t count) const { return {values + count, length}; }

  const Real* values;
  std::int64_t length;
};

template <class Real>
HWY_INLINE Vector<Real> load(ReadAhead<Real> input) {
  prefetch(input.values, std::max<std::int64_t>(input.length * sizeof(Real), 4096));
  return load(input.values);
}

template <class Real>
HWY_INLINE Vector<Real> load_few(ReadAhead<Real> input, std::int64_t count) {
  return load_few(input.values, count);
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
HWY_INLINE void map(std::int64_t count, Real* y, Function function, Inputs... inputs) {
  const hn::ScalableTag<Real> d;
  std::int64_t i = 0;
  for (; i + lanes<Real> <= count; i += lanes<Real>) hn::StoreU(function(load(inputs + i)...), d, y + i);
  if (i < count) store_few(function(load_few(inputs + i, count - i)...), y + i, count - i);
}

/// For runs that are too short for a call of memset to pay.
template <class Real>
HWY_INLINE void clear(std::int64_t count, Real* y) {
  for (std::int64_t i = 0; i < count; i += lanes<Real>)
    store_few(splat<Real>(0), y + i, std::min(count - i, lanes<Real>));
}

/// to[i] = from[i * step], where the two do not overlap. The last vector may overlap the one before it.
template <class Stored, class Real>
HWY_INLINE void copy_every(std::int64_t step, const Stored* from, std::int64_t count, Real* to) {
  std::int64_t i = 0;
  if constexpr (std::is_same_v<Stored, Real> && lanes < Real >> 1) {
    const hn::ScalableTag<Real> d;
    const std::int64_t last = count - lanes<Real>;
    if (step == 1 && last < 0) return store_few(load_few(from, count), to, count);
    if (step == 1) {
      for (; i < last; i += lanes<Real>) hn::StoreU(load(from + i), d, to + i);
      return hn::StoreU(load(from + last), d, to + last);
    }
    if (step == 2 && last > 0) {
      for (; i < last; i += lanes<Real>)
        hn::StoreU(ConcatEven(d, load(from + 2 * i + lanes<Real>), load(from + 2 * i)), d, to + i);
      // From one value earlier, so as not to read past the end.
      const Real* rest = from + 2 * last - 1;
      return hn::StoreU(ConcatOdd(d, load(rest + lanes<Real>), load(rest)), d, to + last);
    }
  }
  for (; i < count; ++i) to[i] = from[i * step];
}

/// The sum of function(inputs[i]...). Four far-apart chains keep more loads on their way from memory than
/// one.
template <class Function, class... Inputs>
HWY_INLINE double sum_of(std::int64_t count, Function function,
                         Inputs... inputs) requires(sizeof...(inputs) > 0) {
  using D = hn::DFromV<decltype(function(load(inputs)...))>;
  const D d;
  constexpr std::int64_t step = lanes<hn::TFromD<D>>;
  // Short chains in vectors, which are then added in f64.
  constexpr std::int64_t block = 256 * step;
  double total = 0;
  for (std::int64_t i = 0; i < count;) {
    const std::int64_t end = std::min(count, i + block);
    const std::int64_t quarter = (end - i) / (4 * step) * step;
    hn::Vec<D> sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (std::int64_t j = i; j < i + quarter; j += step) {
#pragma GCC unroll 4
      for (int q = 0; q < 4; ++q) sums[q] += function(load(inputs + (j + q * quarter))...);
    }
    for (i += 4 * quarter; i + step <= end; i += step) sums[0] += function(load(inputs + i)...);
    if (i < end)
      sums[1] += hn::IfThenElseZero(hn::FirstN(d, end - i), function(load_few(inputs + i, end - i)...));
    i = end;
    total += hn::GetLane(hn::SumOfLanes(d, sums[0] + sums[1] + (sums[2] + sums[3])));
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

/// As SHRINK in wide_sum.kr.
template <class Real>
inline constexpr Real shrinking = std::is_same_v<Real, double> ? 0x1p-540 : 0x1p-80;

/// The sum of the squares of values times `shrink`, which is 1 unless that overflows.
template <class Real>
struct Squares {
  Squares(std::int64_t count, const Real* x) : sum(dot_of(count, x, x)) {
    if (std::isfinite(sum)) return;
    shrink = shrinking<Real>;
    const auto square = [k = splat(shrink)](auto x) HWY_ATTR { return x * k * (x * k); };
    sum = sum_of(count, square, x);
  }

  double sum;
  Real shrink = 1;
};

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
  for (; i < count; i += step) even = hn::Max(even, load_few(x + i, std::min(count - i, step)));
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<Real>(), hn::Max(even, odd)));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
