#include "ops/softmax/softmax_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/softmax/softmax_cpu.cpp"
#include "core/simd.hpp"

#include <hwy/foreach_target.h>

#include "ops/engines/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// y = weight * softmax(x).
template <class Real>
void weighted_softmax(std::int64_t length, const Real* x, Real* y, Real weight) {
  const auto peak = splat(max_of(length, x));
  map(
      length, y, [&](auto value) HWY_ATTR { return exp(value - peak); }, x);
  const auto scale = splat<Real>(weight / sum_of(length, y));
  map(
      length, y, [&](auto value) HWY_ATTR { return value * scale; }, y);
}

template <class Real>
void softmax_row(const HostRow& row) {
  weighted_softmax<Real>(row.length, row.operand<Real>(0), row.operand<Real>(1), 1);
}

template <class Real>
void softmax_backward_row(const HostRow& row) {
  const Real* g = row.operand<Real>(0);
  const Real* y = row.operand<Real>(1);
  const auto total = splat<Real>(sum_of(
      row.length, [](auto g, auto y) HWY_ATTR { return g * y; }, g, y));
  map(
      row.length, row.operand<Real>(2), [&](auto g, auto y) HWY_ATTR { return y * (g - total); }, g, y);
}

/// The class that the row's target names, or -1 if it is ignored.
std::int64_t checked_class(const HostRow& row, int operand) {
  const std::int64_t target = *row.operand<std::int64_t>(operand);
  if (target == row.number<std::int64_t>(0)) return -1;
  row.call.check_index(target, row.length);
  return target;
}

template <class Real>
void cross_entropy_row(const HostRow& row) {
  const Real* logits = row.operand<Real>(0);
  const std::int64_t wanted = checked_class(row, 1);
  const Real peak = max_of(row.length, logits);
  const double total = sum_of(
      row.length, [&](auto x) HWY_ATTR { return exp(x - splat(peak)); }, logits);
  *row.operand<Real>(2) = wanted < 0 ? 0 : std::log(total) - (logits[wanted] - peak);
}

template <class Real>
void cross_entropy_backward_row(const HostRow& row) {
  Real* dx = row.operand<Real>(1);
  const std::int64_t wanted = checked_class(row, 3);
  const Real weight = wanted < 0 ? 0 : *row.operand<Real>(2);
  weighted_softmax(row.length, row.operand<Real>(0), dx, weight);
  if (wanted >= 0) dx[wanted] -= weight;
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

RowForm softmax_on_cpu(DType dtype) { return KERNELRY_ROW_FORM(softmax_row, dtype); }
RowForm softmax_backward_on_cpu(DType dtype) { return KERNELRY_ROW_FORM(softmax_backward_row, dtype); }
RowForm cross_entropy_on_cpu(DType dtype) { return KERNELRY_ROW_FORM(cross_entropy_row, dtype); }
RowForm cross_entropy_backward_on_cpu(DType dtype) {
  return KERNELRY_ROW_FORM(cross_entropy_backward_row, dtype);
}

}  // namespace kernelry
#endif
