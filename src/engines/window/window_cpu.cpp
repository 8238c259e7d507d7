// The window engine on the CPU, a row of targets at a time, with neighbouring targets in a vector's lanes.
#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/row_writer.hpp>
#include <kernelry/extend/cpu/window_rows.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/window/window_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
using WindowRun = typename WindowRows<Real>::Run;

/// Four vectors at a time, so that their chains of take(total, values, tap) overlap.
template <class Real, class Take>
HWY_INLINE void fold_terms(const WindowRun<Real>& run, Real initial, Real* results, Take take) {
  constexpr std::int64_t step = lanes<Real>;
  for (std::int64_t i = 0; i < run.count; i += 4 * step) {
    Vector<Real> totals[4] = {splat(initial), splat(initial), splat(initial), splat(initial)};
    for (const auto& term : run.terms) {
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) totals[v] = take(totals[v], load(term.values + i + v * step), term.tap);
    }
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) hn::StoreU(totals[v], hn::ScalableTag<Real>(), results + i + v * step);
  }
}

/// As in PyTorch, the first maximum wins, and the last NaN.
template <class Values>
HWY_INLINE auto beats(Values values, Values best) {
  return hn::Or(hn::Gt(values, best), hn::IsNaN(values));
}

template <class Real>
class RowMaker {
public:
  /// The weights and the bias are widened.
  RowMaker(const Sliding& sliding, const Real* weights, const Real* bias)
      : sliding_(sliding),
        weights_(weights),
        bias_(bias),
        rows_(sliding, is_maximum() ? -infinity : 0),
        width_(sliding.targets(2)),
        results_(width_ + row_slack),
        part_(width_ + row_slack),
        writer_(sliding.target) {
    if (sliding.rule != WindowRule::indexed_maximum) return;
    const auto& [depth, down, across] = sliding.window;
    for (std::int64_t tap = 0; tap < sliding.window.taps(); ++tap) {
      const std::int64_t z = tap / across.taps / down.taps * depth.dilation;
      const std::int64_t y = tap / across.taps % down.taps * down.dilation;
      tap_offsets_.push_back((z * down.input + y) * across.input + tap % across.taps * across.dilation);
    }
    winners_.resize(width_ + row_slack);
  }

  void make(std::int64_t row) {
    const std::int64_t slice = row / sliding_.targets(1);
    const std::int64_t plane = slice / sliding_.targets(0);
    const std::int64_t z = slice % sliding_.targets(0);
    const std::int64_t y = row % sliding_.targets(1);
    const auto& runs = rows_.runs_of(row);
    const std::int64_t step = sliding_.backward ? sliding_.window.x.stride : 1;
    for (std::int64_t r = 0; r < std::ssize(runs); ++r) {
      fold(runs[r], plane, step == 1 ? results_.data() : part_.data());
      for (std::int64_t i = 0; step > 1 && i < runs[r].count; ++i) results_[r + i * step] = part_[i];
    }
    if (!sliding_.backward && is_mean()) finish_means(runs[0], z, y);
    if (sliding_.indices) write_indices(z, y, sliding_.indices.data<std::int64_t>() + row * width_);
    copy_every(1, results_.data(), width_, writer_.start(row * width_, width_));
    writer_.finish();
  }

private:
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  bool is_maximum() const {
    return sliding_.rule == WindowRule::maximum || sliding_.rule == WindowRule::indexed_maximum;
  }

  bool is_mean() const {
    return sliding_.rule == WindowRule::mean || sliding_.rule == WindowRule::mean_of_inside;
  }

  /// A sum that has overflowed is made again from shrunk values.
  void finish_means(const WindowRun<Real>& run, std::int64_t z, std::int64_t y) {
    const bool may_have_overflowed = !std::isfinite(sum_of(width_, results_.data()));
    divide_by_taps(sliding_, z, y, results_.data());
    if (!may_have_overflowed) return;
    fold_terms<Real>(run, 0, part_.data(), [](auto total, auto values, std::int64_t) HWY_ATTR {
      return total + values * splat(shrinking<Real>);
    });
    divide_by_taps(sliding_, z, y, part_.data());
    for (std::int64_t x = 0; x < width_; ++x) {
      if (!std::isfinite(results_[x])) results_[x] = part_[x] / shrinking<Real>;
    }
  }

  void fold(const WindowRun<Real>& run, std::int64_t plane, Real* results) {
    if (sliding_.rule == WindowRule::weighted) {
      const std::int64_t sources = sliding_.backward ? sliding_.multiplier : 1;
      const std::int64_t filter = plane * sources % sliding_.filters;
      const Real* weights = weights_ + filter * sliding_.window.taps();
      fold_terms<Real>(run, bias_ ? bias_[filter / sources] : 0, results,
                       [=](auto total, auto values, std::int64_t tap)
                           HWY_ATTR { return hn::MulAdd(splat(weights[tap]), values, total); });
    } else if (sliding_.rule == WindowRule::maximum) {
      fold_terms<Real>(run, -infinity, results, [](auto best, auto values, std::int64_t) HWY_ATTR {
        return hn::IfThenElse(beats(values, best), values, best);
      });
    } else if (sliding_.rule == WindowRule::indexed_maximum) {
      find_winners(run, results);
    } else {
      fold_terms<Real>(run, 0, results,
                       [](auto total, auto values, std::int64_t) HWY_ATTR { return total + values; });
    }
  }

  void find_winners(const WindowRun<Real>& run, Real* results) {
    const hn::ScalableTag<hwy::MakeSigned<Real>> integers;
    for (std::int64_t i = 0; i < run.count; i += lanes<Real>) {
      auto best = splat(-infinity);
      auto winner = hn::Set(integers, -1);
      for (const auto& term : run.terms) {
        const auto values = load(term.values + i);
        const auto wins = beats(values, best);
        best = hn::IfThenElse(wins, values, best);
        winner = hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, term.tap), winner);
      }
      hn::StoreU(best, hn::ScalableTag<Real>(), results + i);
      hn::StoreU(winner, integers, winners_.data() + i);
    }
  }

  /// A window of -infinity has no winner, and names its first input.
  void write_indices(std::int64_t z, std::int64_t y, std::int64_t* indices) const {
    const auto& [depth, down, across] = sliding_.window;
    const auto first_inside = [](const WindowAxis& axis, std::int64_t output) {
      return axis.read_by(output,
                          ceil_div(std::max<std::int64_t>(-axis.read_by(output, 0), 0), axis.dilation));
    };
    const std::int64_t corner = (depth.read_by(z, 0) * down.input + down.read_by(y, 0)) * across.input;
    for (std::int64_t x = 0; x < width_; ++x) {
      indices[x] = winners_[x] >= 0
                       ? corner + across.read_by(x, 0) + tap_offsets_[winners_[x]]
                       : (first_inside(depth, z) * down.input + first_inside(down, y)) * across.input +
                             first_inside(across, x);
    }
  }

  const Sliding& sliding_;
  const Real* weights_;
  const Real* bias_;
  WindowRows<Real> rows_;
  std::int64_t width_;
  std::vector<Real> results_;
  std::vector<Real> part_;
  RowWriter<Real> writer_;
  std::vector<std::int64_t> tap_offsets_;
  std::vector<hwy::MakeSigned<Real>> winners_;
};

template <class Real>
void slide_rows(const Sliding& sliding) {
  std::array<std::vector<Real>, 2> room;
  const auto whole = [](const Tensor& tensor, std::vector<Real>& values) {
    return tensor ? widened_row(tensor, 0, tensor.numel(), values) : nullptr;
  };
  const Real* weights = whole(sliding.weights, room[0]);
  const Real* bias = whole(sliding.bias, room[1]);
  const auto make_rows = [&](std::int64_t begin, std::int64_t end) {
    RowMaker<Real> maker(sliding, weights, bias);
    for (std::int64_t row = begin; row < end; ++row) maker.make(row);
  };
  const std::int64_t rows = sliding.target.numel() / sliding.targets(2);
  const std::int64_t moved = sliding.source.numel() + sliding.target.numel();
  cpu::parallel_for(rows, ceil_div(elements_per_task, moved / rows), std::cref(make_rows));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void slide_on_cpu(const Call& call, const Sliding& sliding) {
  if (sliding.rule == WindowRule::routed) return route_on_cpu(call, sliding);
  (call.dtype() == DType::f64 ? KERNELRY_BEST_TARGET(slide_rows<double>)
                              : KERNELRY_BEST_TARGET(slide_rows<float>))(sliding);
}

}  // namespace kernelry
#endif
