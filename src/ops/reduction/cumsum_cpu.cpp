#include "ops/reduction/cumsum_cpu.hpp"

#include <algorithm>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>

namespace kernelry {
namespace {

/// A task scans one part of a tile of neighbouring lines. The parts depend on the shape alone, so the result
/// does not depend on the threads.
template <class Value, class Sum>
class HostScan {
public:
  HostScan(const AroundDim& lines, const Tensor& x, const Tensor& y)
      : lines_(lines),
        x_(x),
        y_(y),
        width_(std::min(lines.inner, block_size)),
        tiles_(lines.outer * ceil_div(lines.inner, width_)),
        span_(std::max({ceil_div(lines.length, ceil_div(wanted_tasks, tiles_)),
                        ceil_div(elements_per_task, width_), std::int64_t{64}})),
        parts_(ceil_div(lines.length, span_)),
        carries_(tiles_ * (parts_ - 1) * width_) {}

  void run() {
    if (parts_ > 1) run_tasks(Pass::totals);
    for (std::size_t i = tiles_ * width_; i < carries_.size(); ++i)
      carries_[i] += carries_[i - tiles_ * width_];
    run_tasks(Pass::results);
  }

private:
  enum class Pass { totals, results };
  static constexpr std::int64_t block_size = 2048;
  static constexpr std::int64_t wanted_tasks = 32;

  void run_tasks(Pass pass) {
    const auto body = [&](std::int64_t begin, std::int64_t end) {
      std::vector<Value> values(block_size);
      std::vector<Sum> sums(width_);
      for (std::int64_t task = begin; task < end; ++task) {
        std::fill(sums.begin(), sums.end(), 0);
        if (pass == Pass::results && task >= tiles_)
          std::copy_n(&carries_[(task - tiles_) * width_], width_, sums.begin());
        scan(task % tiles_, task / tiles_, pass, values.data(), sums.data());
        if (pass == Pass::totals) std::copy(sums.begin(), sums.end(), &carries_[task * width_]);
      }
    };
    const std::int64_t tasks = tiles_ * (pass == Pass::totals ? parts_ - 1 : parts_);
    cpu::parallel_for(tasks, ceil_div(elements_per_task, width_ * std::min(span_, lines_.length)),
                      std::cref(body));
  }

  void scan(std::int64_t tile, std::int64_t part, Pass pass, Value* values, Sum* sums) const {
    const std::int64_t across = tiles_ / lines_.outer;
    const std::int64_t column = tile % across * width_;
    const std::int64_t width = std::min(width_, lines_.inner - column);
    const std::int64_t end = std::min(lines_.length, (part + 1) * span_);
    for (std::int64_t first = part * span_; first < end; first += block_size / width) {
      const std::int64_t rows = std::min(block_size / width, end - first);
      const std::int64_t offset = (tile / across * lines_.length + first) * lines_.inner + column;
      const auto block = [&](const Tensor& tensor) {
        return width == lines_.inner ? HostBlock{tensor, offset, 1, rows * width, 0, 1}
                                     : HostBlock{tensor, offset, rows, width, lines_.inner, 1};
      };
      read_block(block(x_), values, width);
      if (width == 1) {
        Sum sum = *sums;
        for (std::int64_t r = 0; r < rows; ++r) values[r] = sum += values[r];
        *sums = sum;
      } else {
        for (Value* row = values; row < values + rows * width; row += width) {
          for (std::int64_t c = 0; c < width; ++c) row[c] = sums[c] += row[c];
        }
      }
      if (pass == Pass::results) write_block(block(y_), values, width);
    }
  }

  const AroundDim& lines_;
  const Tensor& x_;
  const Tensor& y_;
  std::int64_t width_;
  std::int64_t tiles_;
  std::int64_t span_;
  std::int64_t parts_;
  /// [parts - 1, tiles, width]: each part's total, and then the running sum of those.
  std::vector<Sum> carries_;
};

}  // namespace

void cumsum_on_cpu(const AroundDim& lines, const Tensor& x, const Tensor& y) {
  switch (host_dtype(x.dtype())) {
    case DType::f32: return HostScan<float, double>(lines, x, y).run();
    case DType::f64: return HostScan<double, double>(lines, x, y).run();
    // Unsigned, so that it wraps.
    default: return HostScan<std::int64_t, std::uint64_t>(lines, x, y).run();
  }
}

}  // namespace kernelry
