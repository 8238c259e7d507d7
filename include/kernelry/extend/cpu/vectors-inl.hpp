// Loads, stores and copies with Highway vectors, for variants written in C++. Included once per target.
#if defined(KERNELRY_OPS_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELRY_OPS_VECTORS_INL
#undef KERNELRY_OPS_VECTORS_INL
#else
#define KERNELRY_OPS_VECTORS_INL
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include <hwy/highway.h>

#include <kernelry/extend/cpu/streaming.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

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

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
