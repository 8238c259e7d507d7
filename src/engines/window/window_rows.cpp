#include <kernelry/extend/cpu/window_rows.hpp>

#include <algorithm>
#include <utility>

#include <kernelry/extend/arithmetic.hpp>

namespace kernelry {
namespace {

template <class Real>
void copy_every(std::int64_t step, const Real* __restrict from, std::int64_t count, Real* __restrict to) {
  if (step == 1) {
    std::copy_n(from, count, to);
  } else if (step == 2) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = from[2 * i];
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i] = from[step * i];
  }
}

}  // namespace

template <class Real>
void divide_by_taps(const Sliding& sliding, std::int64_t z, std::int64_t y, Real* outputs) {
  if (sliding.rule != WindowRule::mean && sliding.rule != WindowRule::mean_of_inside) return;
  const auto counted = [&](const WindowAxis& axis, std::int64_t output) {
    const std::int64_t margin = sliding.rule == WindowRule::mean ? axis.padding : 0;
    const std::int64_t start = axis.read_by(output, 0);
    return std::min(start + axis.taps, axis.input + margin) - std::max(start, -margin);
  };
  const auto& [depth, down, across] = sliding.window;
  const std::int64_t rows = counted(depth, z) * counted(down, y);
  // Only the windows at the ends of a row are cut.
  std::int64_t first = 0;
  std::int64_t end = across.output;
  for (; first < end && counted(across, first) < across.taps; ++first)
    outputs[first] /= rows * counted(across, first);
  for (; first < end && counted(across, end - 1) < across.taps; --end)
    outputs[end - 1] /= rows * counted(across, end - 1);
  const auto whole = static_cast<Real>(rows * across.taps);
  for (std::int64_t x = first; x < end; ++x) outputs[x] /= whole;
}

template <class Real>
WindowRows<Real>::WindowRows(const Sliding& sliding, Real padding)
    : sliding_(sliding),
      step_(sliding.backward ? 1 : sliding.window.x.stride),
      ring_(std::min(sliding.window.y.span(), sliding.sources(1))) {
  const WindowAxis& across = sliding.window.x;
  const std::int64_t run_step = sliding.backward ? across.stride : 1;
  for (std::int64_t run = 0; run < std::min(run_step, sliding.targets(2)); ++run) {
    runs_.push_back({ceil_div(sliding.targets(2) - run, run_step)});
  }

  // At first, `place` is the source column of the run's first target.
  std::int64_t right = 0;
  for (std::int64_t tap = 0; tap < across.taps; ++tap) {
    const std::int64_t read = across.read_by(0, tap);
    const std::int64_t run = (read % run_step + run_step) % run_step;
    if (run >= std::ssize(runs_)) continue;
    const std::int64_t place = sliding.backward ? (run - read) / run_step : read;
    column_taps_.push_back({run, tap, place});
    left_ = std::min(left_, place);
    right = std::max(right, place);
  }
  phases_ = std::min(step_, right - left_ + 1);
  length_ = runs_[0].count + (right - left_) / step_;
  for (ColumnTap& each : column_taps_) {
    each.place = (each.place - left_) % step_ * length_ + (each.place - left_) / step_;
  }

  const std::int64_t slices = std::min(sliding.window.z.taps, sliding.sources(0));
  slot_rows_.assign((sliding.backward ? sliding.multiplier : 1) * slices * ring_, -1);
  slots_.assign(std::ssize(slot_rows_) * phases_ * length_ + row_slack, padding);
}

template <class Real>
void WindowRows<Real>::find_links(int a, std::int64_t target) {
  const WindowAxis& axis = sliding_.window[a];
  links_[a].clear();
  const auto link = [&](std::int64_t tap, std::int64_t source) {
    if (source >= 0 && source < sliding_.sources(a)) links_[a].push_back({tap, source});
  };
  for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
    const std::int64_t gap = target - axis.read_by(0, tap);
    if (!sliding_.backward) {
      link(tap, axis.read_by(target, tap));
    } else if (gap % axis.stride == 0) {
      link(tap, gap / axis.stride);
    }
  }
}

template <class Real>
const Real* WindowRows<Real>::staged(std::int64_t slot, std::int64_t plane, std::int64_t z, std::int64_t y) {
  Real* values = slots_.data() + slot * phases_ * length_;
  const std::int64_t row = (plane * sliding_.sources(0) + z) * sliding_.sources(1) + y;
  if (std::exchange(slot_rows_[slot], row) == row) return values;

  const std::int64_t width = sliding_.sources(2);
  const Real* from = widened_row(sliding_.source, row * width, width, widened_);
  if (sliding_.backward && sliding_.rule != WindowRule::weighted) {
    if (from != widened_.data()) widened_.assign(from, from + width);
    divide_by_taps(sliding_, z, y, widened_.data());
    from = widened_.data();
  }
  for (std::int64_t phase = 0; phase < phases_; ++phase) {
    const std::int64_t start = left_ + phase;
    const std::int64_t first = start < 0 ? ceil_div(-start, step_) : 0;
    const std::int64_t end = std::min(length_, ceil_div(width - start, step_));
    if (first < end)
      copy_every(step_, from + (start + first * step_), end - first, values + phase * length_ + first);
  }
  return values;
}

template <class Real>
auto WindowRows<Real>::runs_of(std::int64_t row) -> const std::vector<Run>& {
  const std::int64_t slice = row / sliding_.targets(1);
  const std::int64_t plane = slice / sliding_.targets(0);
  find_links(0, slice % sliding_.targets(0));
  find_links(1, row % sliding_.targets(1));
  for (Run& run : runs_) run.terms.clear();

  const auto& [depth, down, across] = sliding_.window;
  std::int64_t first_slot = 0;
  for (std::int64_t i = 0; i < (sliding_.backward ? sliding_.multiplier : 1); ++i) {
    const std::int64_t source =
        sliding_.backward ? plane * sliding_.multiplier + i : plane / sliding_.multiplier;
    for (const Link& z : links_[0]) {
      for (const Link& y : links_[1]) {
        const Real* values = staged(first_slot + y.source % ring_, source, z.source, y.source);
        const std::int64_t first_tap = ((i * depth.taps + z.tap) * down.taps + y.tap) * across.taps;
        for (const ColumnTap& x : column_taps_)
          runs_[x.run].terms.push_back({values + x.place, first_tap + x.tap});
      }
      first_slot += ring_;
    }
  }
  return runs_;
}

template class WindowRows<float>;
template class WindowRows<double>;
template void divide_by_taps(const Sliding&, std::int64_t, std::int64_t, float*);
template void divide_by_taps(const Sliding&, std::int64_t, std::int64_t, double*);

}  // namespace kernelry
