// The gradient of max pooling on the CPU.
#include <algorithm>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/row_writer.hpp>
#include <kernelry/extend/cpu/widened_row.hpp>
#include <kernelry/extend/window.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/window/window_routes_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
#include "core/format.hpp"

namespace kernelry::HWY_NAMESPACE {
/// The inputs along an axis that an output reads: those in [first, end), a dilation apart.
struct Inside {
  Inside(const WindowAxis& axis, std::int64_t output)
      : first(axis.read_by(output,
                           ceil_div(std::max<std::int64_t>(-axis.read_by(output, 0), 0), axis.dilation))),
        end(std::min(axis.read_by(output, axis.taps - 1) + 1, axis.input)) {}

  std::int64_t first;
  std::int64_t end;
};

/// Tells with no division whether an index lies in its own window, a row of outputs at a time.
class WindowCheck {
public:
  explicit WindowCheck(const Window& window) : window_(window) {
    for (std::int64_t x = 0; x < window.x.output; ++x) {
      const Inside columns(window.x, x);
      lefts_.push_back(columns.first);
      lengths_.push_back(columns.end - columns.first);
    }
    const auto& [depth, down, across] = window;
    for (std::int64_t row = 0; row < depth.output * down.output; ++row) {
      const Inside slices(depth, row / down.output);
      const Inside rows(down, row % down.output);
      std::vector<std::uint64_t>& starts = row_starts_.emplace_back();
      for (std::int64_t z = slices.first; z < slices.end; z += depth.dilation) {
        for (std::int64_t y = rows.first; y < rows.end; y += down.dilation)
          starts.push_back((z * down.input + y) * across.input);
      }
    }
  }

  bool holds(std::int64_t row, std::int64_t x, std::uint64_t index) const {
    std::uint64_t gap = UINT64_MAX;
    for (const std::uint64_t start : row_starts_[row]) gap = std::min(gap, index - lefts_[x] - start);
    const std::int64_t dilation = window_.x.dilation;
    return gap < lengths_[x] && (dilation == 1 || gap % dilation == 0);
  }

  /// How many of the row's first indices surely hold.
  std::int64_t count_sure(std::int64_t row, const std::int64_t* indices) const {
    constexpr std::int64_t step = lanes<std::uint64_t>;
    std::int64_t x = 0;
    for (; x + step <= std::ssize(lefts_) && window_.x.dilation == 1; x += step) {
      const auto from_left = load(reinterpret_cast<const std::uint64_t*>(indices) + x) - load(&lefts_[x]);
      auto gap = splat(UINT64_MAX);
      for (const std::uint64_t start : row_starts_[row]) gap = hn::Min(gap, from_left - splat(start));
      if (!hn::AllTrue(hn::ScalableTag<std::uint64_t>(), gap < load(&lengths_[x]))) break;
    }
    return x;
  }

private:
  Window window_;
  std::vector<std::uint64_t> lefts_;
  std::vector<std::uint64_t> lengths_;
  /// For each row of outputs, where the rows that it reads start.
  std::vector<std::vector<std::uint64_t>> row_starts_;
};

/// One thread has the whole of a plane, so it may scatter, which is less work than to gather.
template <class Real>
void route_planes(const Call& call, const Sliding& sliding) {
  const std::int64_t inputs = sliding.window.inputs();
  const std::int64_t outputs = sliding.window.outputs();
  const std::int64_t width = sliding.sources(2);
  const WindowCheck check(sliding.window);
  const auto route = [&](std::int64_t begin, std::int64_t end) {
    RowWriter<Real> writer(sliding.target);
    std::vector<Real> values_room;
    std::vector<std::int64_t> indices_room;
    for (std::int64_t plane = begin; plane < end; ++plane) {
      const Real* values = widened_row(sliding.source, plane * outputs, outputs, values_room);
      const std::int64_t* indices = widened_row(sliding.indices, plane * outputs, outputs, indices_room);
      Real* totals = writer.start(plane * inputs, inputs);
      std::fill_n(totals, inputs, Real(0));
      for (std::int64_t row = 0; row < outputs / width; ++row, values += width, indices += width) {
        const std::int64_t sure = check.count_sure(row, indices);
        for (std::int64_t x = 0; x < sure; ++x) totals[indices[x]] += values[x];
        for (std::int64_t x = sure; x < width; ++x) {
          if (check.holds(row, x, indices[x])) {
            totals[indices[x]] += values[x];
          } else if (call.is_in_range(indices[x], inputs)) {
            call.report_index(formatted("index {} is outside its window", indices[x]));
          }
        }
      }
      writer.finish();
    }
  };
  cpu::parallel_for(sliding.target_planes(), ceil_div(elements_per_task, inputs), std::cref(route));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void route_on_cpu(const Call& call, const Sliding& sliding) {
  KERNELRY_FLOAT_FORM(route_planes, call.dtype())(call, sliding);
}

}  // namespace kernelry
#endif
