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
  const Real variance = *row.operand<Real>(5) = sum_of(row.length, square, x) / row.length;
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
  const auto mean = splat(*row.operand<Real>(4));
  const double variance = *row.operand<Real>(5) + row.number<double>(0);
  const auto plain = [](auto g, auto w) HWY_ATTR { return g * w; };
  const auto weighted = [&](auto g, auto x, auto w) HWY_ATTR { return g * w * (x - mean); };
  const auto shift = splat<Real>(sum_of(row.length, plain, g, w) / row.length);
  const auto slope = splat<Real>(sum_of(row.length, weighted, g, x, w) / row.length / variance);
  const auto scale = splat<Real>(1 / std::sqrt(variance));
  const auto gradient = [&](auto g, auto x, auto w)
                            HWY_ATTR { return (g * w - shift - (x - mean) * slope) * scale; };
  map(row.length, row.operand<Real>(3), gradient, g, x, w);
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {
namespace {

template <class Value>
struct AffineGradients {
  struct Total {
    double weighted = 0;
    double plain = 0;
  };

  static Total lift(InputValues<Value> inputs) {
    const auto [g, x, mean, var] = std::array{inputs[0], inputs[1], inputs[2], inputs[3]};
    return {double(g * (x - mean) / std::sqrt(var + inputs.number(0))), double(g)};
  }
  static Total combine(Total a, Total b) { return {a.weighted + b.weighted, a.plain + b.plain}; }
  static std::array<Scalar, 2> finish(Total total, std::int64_t, const HostNumbers&) {
    return {total.weighted, total.plain};
  }
};

}  // namespace

RowForm layer_norm_on_cpu(DType dtype) { return KERNELRY_ROW_FORM(layer_norm_row, dtype); }
RowForm layer_norm_backward_on_cpu(DType dtype) { return KERNELRY_ROW_FORM(layer_norm_backward_row, dtype); }
HostReducer affine_gradients_on_cpu(DType dtype) { return host_reducer_of<AffineGradients>(dtype); }

}  // namespace kernelry
#endif
