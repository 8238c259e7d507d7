#include "ops/normalization/normalization_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/normalization/normalization_cpu.cpp"
#include "core/simd.hpp"

#include <hwy/foreach_target.h>

#include "ops/engines/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
void layer_norm_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const Real* w = row.operand<Real>(1);
  const Real* b = row.operand<Real>(2);
  Real* y = row.operand<Real>(3);
  const auto centre = splat(*row.operand<Real>(4) = sum_of(row.length, x) / row.length);
  const auto square = [&](auto x) HWY_ATTR { return (x - centre) * (x - centre); };
  const Real variance = *row.operand<Real>(5) =
      sum_of(row.length, square, ReadAhead<Real>{x, row.length}) / row.length;
  const auto scale = splat<Real>(1 / std::sqrt(variance + row.number<double>(0)));
  const auto scaled = [&](auto x, auto w) HWY_ATTR { return (x - centre) * scale * w; };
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
  const double variance = *row.operand<Real>(7) + row.number<double>(0);
  const auto plain = [](auto g, auto w) HWY_ATTR { return g * w; };
  const auto weighted = [&](auto g, auto x, auto w) HWY_ATTR { return g * w * (x - mean); };
  const auto shift = splat<Real>(sum_of(row.length, plain, g, w) / row.length);
  const auto slope = splat<Real>(sum_of(row.length, weighted, g, x, w) / row.length / variance);
  const auto scale = splat<Real>(1 / std::sqrt(variance));
  const auto gradient = [&](auto g, auto x, auto w)
                            HWY_ATTR { return (g * w - shift - (x - mean) * slope) * scale; };
  map(row.length, row.operand<Real>(3), gradient, ReadAhead<Real>{g, row.length}, x, w);
  const auto add_weighted = [&](auto sum, auto g, auto x) HWY_ATTR { return sum + g * scale * (x - mean); };
  map(row.length, dw, add_weighted, dw, g, ReadAhead<Real>{x, row.length});
  map(
      row.length, db, [](auto sum, auto g) HWY_ATTR { return sum + g; }, db, g);
}

template <class Real>
double rms_scale(const HostRow& row, const Real* x) {
  return 1 / std::sqrt(dot_of(row.length, x, x) / row.length + row.number<double>(0));
}

template <class Real>
void rms_norm_row(const HostRow& row) {
  const Real* x = row.operand<Real>(0);
  const auto scale = splat<Real>(rms_scale(row, x));
  const auto scaled = [&](auto x, auto w) HWY_ATTR { return x * scale * w; };
  map(row.length, row.operand<Real>(2), scaled, x, row.operand<Real>(1));
}

template <class Real>
void rms_norm_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* x = row.operand<Real>(1);
  const Real* w = row.operand<Real>(2);
  Real* dw = row.operand<Real>(4);
  const double factor = rms_scale(row, x);
  const auto weighted = [](auto g, auto x, auto w) HWY_ATTR { return g * w * x; };
  const auto slope = splat<Real>(sum_of(row.length, weighted, g, x, w) / row.length * factor * factor);
  const auto scale = splat<Real>(factor);
  const auto gradient = [&](auto g, auto x, auto w) HWY_ATTR { return (g * w - x * slope) * scale; };
  map(row.length, row.operand<Real>(3), gradient, g, x, w);
  const auto add_weighted = [&](auto sum, auto g, auto x) HWY_ATTR { return sum + g * scale * x; };
  map(row.length, dw, add_weighted, dw, g, x);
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
