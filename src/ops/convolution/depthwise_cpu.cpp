#include <algorithm>

#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/window_rows.hpp>
#include "ops/convolution/depthwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/convolution/depthwise_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// Adds the products to a vector of sums. Both rows may be read past their ends.
template <class Real>
HWY_INLINE void add_products(const Real* a, const Real* b, std::int64_t count, Real* sums) {
  const hn::ScalableTag<Real> d;
  auto total = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + lanes<Real> < count; i += lanes<Real>) total = hn::MulAdd(load(a + i), load(b + i), total);
  total += hn::IfThenElseZero(hn::FirstN(d, count - i), load(a + i) * load(b + i));
  hn::StoreU(load(sums) + total, d, sums);
}

template <class Real>
void sum_taps_of(const Sliding& sliding, std::int64_t images_per_part, const Tensor& partials) {
  const std::int64_t taps = sliding.window.taps();
  const std::int64_t width = sliding.targets(2);
  const std::int64_t rows = sliding.targets(0) * sliding.targets(1);
  const auto sum_parts = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    WindowRows<Real> sources(sliding, 0);
    std::vector<Real> g(width + row_slack);
    const std::vector<Real> zeros(g.size());
    std::vector<const Real*> tap_values(taps);
    std::vector<Real> sums;
    for (std::int64_t task = begin; task < end; ++task) {
      sums.assign(taps * lanes<Real>, 0);
      const std::int64_t first =
          task / sliding.filters * images_per_part * sliding.filters + task % sliding.filters;
      const std::int64_t last = std::min(first + images_per_part * sliding.filters, sliding.target_planes());
      for (std::int64_t plane = first; plane < last; plane += sliding.filters) {
        for (std::int64_t row = plane * rows; row < (plane + 1) * rows; ++row) {
          read_block({sliding.target, row * width, 1, width, 0, 1}, g.data(), 0);
          // A row of padding counts too, since its product with an infinity is NaN.
          std::ranges::fill(tap_values, zeros.data());
          for (const auto& term : sources.runs_of(row)[0].terms) tap_values[term.tap] = term.values;
          for (std::int64_t tap = 0; tap < taps; ++tap)
            add_products(g.data(), tap_values[tap], width, &sums[tap * lanes<Real>]);
        }
      }
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        partials.data<Real>()[task * taps + tap] = sum_of(lanes<Real>, &sums[tap * lanes<Real>]);
      }
    }
  };
  cpu::parallel_for(partials.numel() / taps, 1, std::cref(sum_parts));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void sum_taps_on_cpu(const Sliding& sliding, std::int64_t images_per_part, const Tensor& partials) {
  const auto best = partials.dtype() == DType::f64 ? KERNELRY_BEST_TARGET(sum_taps_of<double>)
                                                   : KERNELRY_BEST_TARGET(sum_taps_of<float>);
  best(sliding, images_per_part, partials);
}

}  // namespace kernelry
#endif
