#include "ops/normalization/normalization_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/normalization/normalization_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// Of a row's values times `shrink`.
template <class Real>
struct Spread {
  Spread(std::int64_t length, const Real* x, Real shrink) : shrink(shrink) {
    const auto gap = [&](auto x) HWY_ATTR { return x * splat(shrink) - splat(centre); };
    const auto square = [&](auto x) HWY_ATTR { return gap(x) * gap(x); };
    const auto refine = [&]() HWY_ATTR {
      centre += sum_of(length, gap, x) / length;
      variance = sum_of(length, square, ReadAhead<Real>{x, length}) / length;
    };
    refine();
    // Here the first centre's rounding may be most of the variance.
    if (std::sqrt(variance) < 1024 * std::numeric_limits<Real>::epsilon() * std::abs(centre)) refine();
  }

  Real shrink;
  Real centre = 0;
  double variance = 0;
};

template <class Real>
void layer_norm_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const Real* w = row.operand<Real>(1);
  const Real* b = row.operand<Real>(2);
  Real* y = row.operand<Real>(3);
  Spread<Real> spread(row.length, x, 1);
  if (!std::isfinite(spread.variance)) spread = {row.length, x, shrinking<Real>};
  *row.operand<Real>(4) = spread.centre / spread.shrink;
  *row.operand<Real>(5) = spread.variance / spread.shrink / spread.shrink;
  // Equal values need eps whole, or their gaps of 0 would meet an infinite scale.
  const double eps = row.number<double>(0);
  const auto scale =
      splat<Real>(1 / std::sqrt(spread.variance > 0 ? spread.variance + eps * spread.shrink * spread.shrink
                                                    : spread.variance + eps));
  const auto shrink = splat(spread.shrink);
  const auto centre = splat(spread.centre);
  const auto scaled = [&](auto x, auto w) HWY_ATTR { return (x * shrink - centre) * scale * w; };
  if (b == nullptr) return map(row.length, y, scaled, x, w);
  map(
      row.length, y, [&](auto x, auto w, auto b) HWY_ATTR { return scaled(x, w) + b; }, x, w, b);
}

template <class Real>
void layer_norm_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* x = row.operand<Real>(1);
  const Real* w = row.operand<Real>(2);
  Real* dw = row.operand<Real>(4);
  Real* db = row.operand<Real>(5);
  const auto mean = splat(*row.operand<Real>(6));
  const double deviation = std::sqrt(*row.operand<Real>(7) + row.number<double>(0));
  const auto scale = splat<Real>(1 / deviation);
  const auto plain = [](auto g, auto w) HWY_ATTR { return g * w; };
  const auto weighted = [&](auto g, auto x, auto w) HWY_ATTR { return g * w * ((x - mean) * scale); };
  const auto shift = splat<Real>(sum_of(row.length, plain, g, w) / row.length);
  const auto slope = splat<Real>(sum_of(row.length, weighted, g, x, w) / row.length / deviation);
  const auto gradient = [&](auto g, auto x, auto w)
                            HWY_ATTR { return (g * w - shift - (x - mean) * slope) * scale; };
  const auto add_weighted = [&](auto sum, auto g, auto x) HWY_ATTR { return sum + g * scale * (x - mean); };
  map(row.length, dw, add_weighted, dw, g, ReadAhead<Real>{x, row.length});
  map(
      row.length, db, [](auto sum, auto g) HWY_ATTR { return sum + g; }, db, g);
  map(row.length, row.operand<Real>(3), gradient, ReadAhead<Real>{g, row.length}, x, w);
}

template <class Real>
double rms_scale(const HostRow& row, const Squares<Real>& squares) {
  return 1 / std::sqrt(squares.sum / row.length + row.number<double>(0) * squares.shrink * squares.shrink);
}

template <class Real>
void rms_norm_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const Squares squares(row.length, x);
  const auto shrink = splat(squares.shrink);
  const auto scale = splat<Real>(rms_scale(row, squares));
  const auto scaled = [&](auto x, auto w) HWY_ATTR { return x * shrink * scale * w; };
  map(row.length, row.operand<Real>(2), scaled, x, row.operand<Real>(1));
}

template <class Real>
void rms_norm_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* x = row.operand<Real>(1);
  const Real* w = row.operand<Real>(2);
  Real* dw = row.operand<Real>(4);
  const Squares squares(row.length, x);
  const double factor = rms_scale(row, squares);
  const auto shrink = splat(squares.shrink);
  const auto weighted = [&](auto g, auto x, auto w) HWY_ATTR { return g * w * (x * shrink); };
  const auto slope = splat<Real>(sum_of(row.length, weighted, g, x, w) / row.length * factor * factor);
  const auto scale = splat<Real>(factor);
  const auto add_weighted = [&](auto sum, auto g, auto x) HWY_ATTR { return sum + g * scale * (x * shrink); };
  map(row.length, dw, add_weighted, dw, g, x);
  const auto gradient = [&](auto g, auto x, auto w)
                            HWY_ATTR { return (g * w - x * shrink * slope) * scale * shrink; };
  map(row.length, row.operand<Real>(3), gradient, g, x, w);
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

RowForm layer_norm_on_cpu(DType dtype) { return KERNELRY_FLOAT_FORM(layer_norm_row, dtype); }
RowForm layer_norm_backward_on_cpu(DType dtype) {
  return KERNELRY_FLOAT_FORM(layer_norm_backward_row, dtype);
}
RowForm rms_norm_on_cpu(DType dtype) { return KERNELRY_FLOAT_FORM(rms_norm_row, dtype); }
RowForm rms_norm_backward_on_cpu(DType dtype) { return KERNELRY_FLOAT_FORM(rms_norm_backward_row, dtype); }

}  // namespace kernelry
#endif
