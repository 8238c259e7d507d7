#include "ops/softmax/softmax_cpu.hpp"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/softmax/softmax_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
void rescale(std::int64_t length, Real* y, Real factor) {
  const auto scaled = [&](auto value) HWY_ATTR { return value * splat(factor); };
  map(length, y, scaled, y);
}

/// It passes a NaN on.
template <class Values>
HWY_INLINE Values at_least(Values x, Values least) {
  return hn::IfThenElse(x < least, least, x);
}

/// y = weight * softmax(x).
template <class Real>
void weighted_softmax(std::int64_t length, const Real* x, Real* y, Real weight) {
  const auto peak = splat(max_of(length, x));
  map(
      length, y, [&](auto value) HWY_ATTR { return exp(value - peak); }, ReadAhead<Real>{x, length});
  rescale<Real>(length, y, weight / sum_of(length, y));
}

template <class Real>
void softmax_row(const HostRow& row) {
  weighted_softmax<Real>(row.length, row.operand<Real>(0), row.operand<Real>(1), 1);
}

/// dx = factor * the gradient of the softmax whose result is y.
template <class Real>
void softmax_gradient(std::int64_t length, const Real* g, const Real* y, Real* dx, Real factor) {
  const auto total = splat<Real>(dot_of(length, g, y));
  const auto gradient = [&](auto g, auto y) HWY_ATTR { return y * (g - total) * splat(factor); };
  map(length, dx, gradient, ReadAhead<Real>{g, length}, ReadAhead<Real>{y, length});
}

template <class Real>
void softmax_backward_row(const HostRow& row) {
  softmax_gradient<Real>(row.length, row.operand<Real>(0), row.operand<Real>(1), row.operand<Real>(2), 1);
}

/// The logarithm of the sum of exp(x - peak).
template <class Real>
double log_total(std::int64_t length, const Real* x, Real peak) {
  const auto term = [&](auto x) HWY_ATTR { return exp(x - splat(peak)); };
  return std::log(sum_of(length, term, ReadAhead<Real>{x, length}));
}

template <class Real>
void log_softmax_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const Real peak = max_of(row.length, x);
  const auto shift = splat<Real>(log_total(row.length, x, peak));
  const auto shifted = [&](auto x) HWY_ATTR { return x - splat(peak) - shift; };
  map(row.length, row.operand<Real>(1), shifted, x);
}

template <class Real>
void log_softmax_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const auto total = splat<Real>(sum_of(row.length, g));
  const auto gradient = [&](auto g, auto y) HWY_ATTR { return g - exp(y) * total; };
  map(row.length, row.operand<Real>(2), gradient, g, row.operand<Real>(1));
}

template <class Real>
void gumbel_softmax_row(const HostRow& row) {
  Real* y = row.operand<Real>(2);
  Real* soft = row.operand<Real>(3);
  const auto noisy = [](auto x, auto noise) HWY_ATTR { return x + noise; };
  map(row.length, y, noisy, row.operand<Real>(0), row.operand<Real>(1));
  const Real peak = max_of(row.length, y);
  const auto term = [&](auto z) HWY_ATTR { return exp((z - splat(peak)) * splat(row.number<Real>(0))); };
  map(row.length, soft, term, y);
  rescale<Real>(row.length, soft, 1 / sum_of(row.length, soft));
  if (row.constants[0] == 0 || std::isnan(soft[0])) {
    std::copy_n(soft, row.length, y);
    return;
  }
  Real* first = std::find(y, y + row.length, peak);
  std::fill_n(y, row.length, 0);
  *first = 1;
}

template <class Real>
void gumbel_softmax_backward_row(const HostRow& row) {
  softmax_gradient(row.length, row.operand<Real>(0), row.operand<Real>(1), row.operand<Real>(2),
                   row.number<Real>(0));
}

/// 1 where the value is positive, else 0.
template <class Real>
HWY_INLINE Vector<Real> one_if_positive(Vector<Real> value) {
  return hn::IfThenElseZero(value > splat<Real>(0), splat<Real>(1));
}

/// As sparsemax.kr finds it.
template <class Real>
void sparsemax_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const auto peak = splat(max_of(row.length, x));
  Real threshold = -1;
  const auto excess = [&](auto x) HWY_ATTR { return at_least(x - peak - splat(threshold), splat<Real>(0)); };
  const auto support = [&](auto x) HWY_ATTR { return one_if_positive<Real>(excess(x)); };
  double count = INFINITY;
  for (bool shrinks = true; shrinks;) {
    const double last_count = std::exchange(count, sum_of(row.length, support, x));
    shrinks = count < last_count;
    threshold += (sum_of(row.length, excess, x) - 1) / count;
  }
  map(row.length, row.operand<Real>(1), excess, x);
}

template <class Real>
void sparsemax_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* y = row.operand<Real>(1);
  const auto on_support = [](auto g, auto y) HWY_ATTR { return hn::IfThenElseZero(y > splat<Real>(0), g); };
  const auto support = [](auto y) HWY_ATTR { return one_if_positive<Real>(y); };
  const auto mean = splat<Real>(sum_of(row.length, on_support, g, y) / sum_of(row.length, support, y));
  const auto gradient = [&](auto g, auto y) HWY_ATTR { return on_support(g - mean, y); };
  map(row.length, row.operand<Real>(2), gradient, g, y);
}

/// As in spherical.kr.
template <class Real>
struct Sphere {
  static constexpr double least_norm = 1e-10;

  explicit Sphere(const Squares<Real>& squares)
      : shrink(squares.shrink),
        inverse(1 / std::max(std::sqrt(squares.sum), least_norm)),
        is_tiny(std::sqrt(squares.sum) < least_norm) {}

  HWY_INLINE Vector<Real> unit(Vector<Real> x) const { return x * splat(shrink) * splat(inverse); }
  HWY_INLINE Vector<Real> operator()(Vector<Real> x) const { return exp(unit(x)); }

  Real shrink;
  Real inverse;
  bool is_tiny;
};

template <class Real>
void spherical_softmax_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  Real* y = row.operand<Real>(1);
  map(row.length, y, Sphere<Real>({row.length, x}), x);
  rescale<Real>(row.length, y, 1 / sum_of(row.length, y));
}

template <class Real>
void spherical_softmax_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* x = row.operand<Real>(1);
  const Sphere<Real> term({row.length, x});
  const auto scale = splat<Real>(1 / sum_of(row.length, term, x));
  const auto weighted = [&](auto g, auto x) HWY_ATTR { return g * term(x) * scale; };
  const auto mean = splat<Real>(sum_of(row.length, weighted, g, x));
  const auto slope = [&](auto g, auto x) HWY_ATTR { return term(x) * scale * (g - mean); };
  const auto outward = [&](auto g, auto x) HWY_ATTR { return slope(g, x) * term.unit(x); };
  const auto along = splat<Real>(term.is_tiny ? 0 : sum_of(row.length, outward, g, x));
  const auto gradient = [&](auto g, auto x) HWY_ATTR {
    return (slope(g, x) - term.unit(x) * along) * splat(term.inverse) * splat(term.shrink);
  };
  map(row.length, row.operand<Real>(2), gradient, g, x);
}

template <class Real>
struct Taylor {
  static constexpr Real least_term = 1e-10;

  Taylor(const HostRow& row, const Real* x)
      : order(row.constants[0]), shift(row.constants[1] != 0 ? max_of(row.length, x) : 0) {}

  HWY_INLINE Vector<Real> polynomial(Vector<Real> x, std::int64_t degree) const {
    auto value = splat<Real>(degree >= 0);
    auto power = splat<Real>(1);
    for (std::int64_t i = 1; i <= degree; ++i) {
      power *= (x - splat(shift)) * splat(Real{1} / i);
      value += power;
    }
    return value;
  }
  HWY_INLINE Vector<Real> operator()(Vector<Real> x) const {
    return at_least(polynomial(x, order), splat(least_term));
  }
  HWY_INLINE Vector<Real> slope(Vector<Real> x) const {
    return hn::IfThenZeroElse(polynomial(x, order) < splat(least_term), polynomial(x, order - 1));
  }

  std::int64_t order;
  Real shift;
};

template <class Real>
void taylor_softmax_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  Real* y = row.operand<Real>(1);
  map(row.length, y, Taylor<Real>(row, x), x);
  rescale<Real>(row.length, y, 1 / sum_of(row.length, y));
}

template <class Real>
void taylor_softmax_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* x = row.operand<Real>(1);
  const Taylor<Real> term(row, x);
  const double total = sum_of(row.length, term, x);
  const auto weighted = [&](auto g, auto x) HWY_ATTR { return g * term(x); };
  const auto mean = splat<Real>(sum_of(row.length, weighted, g, x) / total);
  const auto scale = splat<Real>(1 / total);
  const auto slope = [&](auto g, auto x) HWY_ATTR { return (g - mean) * scale * term.slope(x); };
  // The peaks share the shift's gradient.
  const auto share = splat<Real>(row.constants[1] == 0 ? 0
                                                       : sum_of(row.length, slope, g, x) /
                                                             std::count(x, x + row.length, term.shift));
  const auto gradient = [&](auto g, auto x) HWY_ATTR {
    return slope(g, x) - hn::IfThenElseZero(x == splat(term.shift), share);
  };
  map(row.length, row.operand<Real>(2), gradient, g, x);
}

/// The class that the row's target names, or -1 if it is ignored or out of range.
std::int64_t checked_class(const HostRow& row, int operand) {
  const std::int64_t target = *row.operand<std::int64_t>(operand);
  return target != row.number<std::int64_t>(0) && row.call.is_in_range(target, row.length) ? target : -1;
}

template <class Real>
void cross_entropy_row(const HostRow& row) {
  const Real* logits = row.operand<Real>(0);
  const std::int64_t wanted = checked_class(row, 1);
  const Real peak = max_of(row.length, logits);
  *row.operand<Real>(2) = wanted < 0 ? 0 : log_total(row.length, logits, peak) - (logits[wanted] - peak);
}

template <class Real>
void cross_entropy_backward_row(const HostRow& row) {
  Real* dx = row.operand<Real>(1);
  const std::int64_t wanted = checked_class(row, 3);
  if (wanted < 0 && *row.operand<std::int64_t>(3) != row.number<std::int64_t>(0))
    return clear(row.length, dx);
  const Real weight = wanted < 0 ? 0 : *row.operand<Real>(2);
  weighted_softmax(row.length, row.operand<Real>(0), dx, weight);
  if (wanted >= 0) dx[wanted] -= weight;
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

#define KERNELRY_DEFINE(name) \
  RowForm name##_on_cpu(DType dtype) { return KERNELRY_FLOAT_FORM(name##_row, dtype); }
KERNELRY_SOFTMAX_FORMS(KERNELRY_DEFINE)
#undef KERNELRY_DEFINE

}  // namespace kernelry
#endif
