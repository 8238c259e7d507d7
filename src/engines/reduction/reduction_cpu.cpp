#include <kernelry/extend/cpu/reduction.hpp>

#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>

namespace kernelry {
namespace {

/// The most elements that are converted at once, and the most outputs in a tile of columns.
constexpr std::int64_t stretch_length = 4096;
/// The split into parts depends on the shape alone, so the result does not depend on the threads.
constexpr std::int64_t wanted_tasks = 64;

/// A task folds one part of the reduced elements into a tile of outputs. In the row form a tile is one
/// output.
class HostReduction {
public:
  HostReduction(const ReductionPlan& plan, const HostReducer& reducer)
      : plan_(plan),
        reducer_(reducer),
        outputs_per_run_(plan.by_columns ? plan.walk.run_length() : 1),
        width_(std::min(outputs_per_run_, stretch_length)),
        tiles_per_run_(ceil_div(outputs_per_run_, width_)),
        tiles_(plan.kept.count / outputs_per_run_ * tiles_per_run_),
        span_(std::max({ceil_div(plan.reduced.count, ceil_div(wanted_tasks, tiles_)),
                        ceil_div(elements_per_task, width_), std::int64_t{64}})),
        parts_(std::max<std::int64_t>(ceil_div(plan.reduced.count, span_), 1)) {
    for (std::size_t i = 0; i < plan.numbers.size(); ++i) numbers_.at(i) = value_as<double>(plan.numbers[i]);
  }

  void run() const {
    const std::size_t tile_size = width_ * reducer_.total_size;
    std::vector<std::byte> partials(parts_ > 1 ? tiles_ * parts_ * tile_size : 0);
    const auto run_tasks = [&](std::int64_t begin, std::int64_t end) {
      Scratch scratch;
      std::vector<std::byte> own(parts_ > 1 ? 0 : tile_size);
      for (std::int64_t task = begin; task < end; ++task) {
        const Tile tile = tile_at(task / parts_);
        std::byte* totals = parts_ > 1 ? &partials[task * tile_size] : own.data();
        fold(tile, task % parts_, totals, scratch);
        if (parts_ == 1) finish(tile, totals);
      }
    };
    const std::int64_t task_size = width_ * std::clamp<std::int64_t>(plan_.reduced.count, 8, span_);
    cpu::parallel_for(tiles_ * parts_, ceil_div(elements_per_task, task_size), std::cref(run_tasks));

    for (std::int64_t index = 0; index < tiles_ && parts_ > 1; ++index) {
      const Tile tile = tile_at(index);
      std::byte* totals = &partials[index * parts_ * tile_size];
      for (std::int64_t part = 1; part < parts_; ++part)
        reducer_.merge(totals, totals + part * tile_size, tile.width);
      finish(tile, totals);
    }
  }

private:
  /// An input's last stretch, which serves again where the input is broadcast.
  class Converted {
  public:
    const void* values_of(const HostBlock& block) {
      if (block.is_ready()) return element_address(block.tensor, block.offset);
      if (block.offset == offset_ && block.columns <= length_) return room_.reserve(length_);
      offset_ = block.offset;
      length_ = block.columns;
      read_block(block, room_.reserve(length_), 0);
      return room_.reserve(length_);
    }

  private:
    HostScratch room_;
    std::int64_t offset_ = 0;
    std::int64_t length_ = 0;
  };
  using Scratch = std::array<Converted, Operands::capacity>;

  struct Tile {
    Place place;
    std::int64_t width;
  };

  Tile tile_at(std::int64_t index) const {
    const std::int64_t column = index % tiles_per_run_ * width_;
    return {plan_.walk.advanced({}, plan_.kept, index / tiles_per_run_ * outputs_per_run_ + column),
            std::min(width_, outputs_per_run_ - column)};
  }

  void fold(const Tile& tile, std::int64_t part, void* totals, Scratch& scratch) const {
    const Walk& walk = plan_.walk;
    reducer_.reset(totals, tile.width);
    const std::int64_t end = std::min(plan_.reduced.count, (part + 1) * span_);
    HostStretch stretch{.length = tile.width, .position = part * span_, .numbers = numbers_};
    while (stretch.position < end) {
      if (!plan_.by_columns) {
        const std::int64_t rest_of_run = walk.run_length() - stretch.position % walk.run_length();
        stretch.length = std::min({stretch_length, end - stretch.position, rest_of_run});
      }
      const Place place = walk.advanced(tile.place, plan_.reduced, stretch.position);
      for (int k = 0; k < plan_.input_count; ++k) {
        stretch.inputs[k] =
            scratch[k].values_of({plan_.operands[k], place[k], 1, stretch.length, 0, walk.run_stride(k)});
      }
      (plan_.by_columns ? reducer_.fold_columns : reducer_.fold_row)(totals, stretch);
      stretch.position += plan_.by_columns ? 1 : stretch.length;
    }
  }

  void finish(const Tile& tile, const std::byte* totals) const {
    std::array<Scalar, 4> results;
    for (std::int64_t i = 0; i < tile.width; ++i) {
      reducer_.finish(totals + i * reducer_.total_size, plan_.reduced.count, numbers_, results.data());
      for (int k = plan_.input_count; k < plan_.operands.count(); ++k) {
        write_number(plan_.operands[k], tile.place[k] + i * plan_.walk.run_stride(k),
                     results[k - plan_.input_count]);
      }
    }
  }

  const ReductionPlan& plan_;
  const HostReducer& reducer_;
  std::int64_t outputs_per_run_;
  std::int64_t width_;
  std::int64_t tiles_per_run_;
  std::int64_t tiles_;
  std::int64_t span_;
  std::int64_t parts_;
  HostNumbers numbers_{};
};

}  // namespace

void reduce_on_cpu(const ReductionPlan& plan, const HostReducer& reducer) {
  HostReduction(plan, reducer).run();
}

}  // namespace kernelry
