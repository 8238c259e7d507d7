#include <kernelry/extend/cpu/rows.hpp>

#include <algorithm>
#include <cstring>
#include <optional>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

namespace kernelry {
namespace {

/// Works on a few neighbouring rows at a time, so that converting or transposing them uses whole cache lines.
class RowTiles {
public:
  RowTiles(const Call& call, const RowPlan& plan, RowForm form)
      : plan_(plan), form_(form), row_{call, plan.numbers, plan.constants, plan.walk.run_length()} {
    for (int k = plan.first_output; k < plan.first_sum; ++k) {
      const std::size_t size = plan.operands[k].numel() * item_size(plan.operands[k].dtype());
      if (block(k, {}, 1).is_ready() && is_worth_streaming(size)) streams_[k].emplace(size);
    }
  }

  /// Later rows add to this row of the partial sums.
  void start_part(std::int64_t part) {
    for (int k = plan_.first_sum; k < plan_.element_count; ++k) {
      row_.operands[k] = element_address(plan_.operands[k], part * row_.length);
      std::memset(row_.operands[k], 0, row_.length * item_size(plan_.operands[k].dtype()));
    }
  }

  void run(std::int64_t begin, std::int64_t end) {
    const std::int64_t neighbours = plan_.walk.size(plan_.rows.last - 1);
    const std::int64_t height = std::clamp<std::int64_t>((1 << 16) / (row_.length + 1), 1, 64);
    while (begin < end) {
      const std::int64_t rows = std::min({height, end - begin, neighbours - begin % neighbours});
      run_tile(plan_.walk.advanced({}, plan_.rows, begin), rows);
      begin += rows;
    }
  }

private:
  bool is_sum(int k) const { return k >= plan_.first_sum && k < plan_.element_count; }
  bool is_output(int k) const {
    return k >= plan_.first_row_output || (k >= plan_.first_output && k < plan_.first_sum);
  }

  HostBlock block(int k, const Place& place, std::int64_t rows) const {
    const std::int64_t row_stride = plan_.walk.stride(k, plan_.rows.last - 1);
    return {plan_.operands[k],
            place[k],
            row_stride == 0 ? 1 : rows,
            k < plan_.element_count ? row_.length : 1,
            row_stride,
            plan_.walk.run_stride(k)};
  }

  /// Rows a power of two apart would compete for the same few places in the cache.
  static std::int64_t pitch_of(const HostBlock& block) { return block.columns + 16; }

  void run_tile(const Place& place, std::int64_t rows) {
    const int count = plan_.operands.count();
    std::array<std::byte*, Operands::capacity> starts{};
    std::array<std::int64_t, Operands::capacity> pitches{};
    for (int k = 0; k < count; ++k) {
      if (!plan_.operands[k] || is_sum(k)) continue;
      const HostBlock own = block(k, place, rows);
      void* start = own.is_ready() ? element_address(own.tensor, own.offset)
                                   : scratch_[k].aligned<double>(own.rows * pitch_of(own));
      if (!own.is_ready() && !is_output(k)) read_block(own, start, pitch_of(own));
      const std::int64_t pitch = own.is_ready() || own.rows == 1 ? own.row_stride : pitch_of(own);
      starts[k] = static_cast<std::byte*>(start);
      pitches[k] = pitch * std::int64_t(item_size(host_dtype(own.tensor.dtype())));
    }
    const std::size_t row_size = row_.length * item_size(host_dtype(row_.call.dtype()));
    for (std::int64_t r = 0; r < rows; ++r) {
      for (int k = 0; k < count; ++k) {
        if (is_sum(k)) continue;
        std::byte* values = starts[k] + r * pitches[k];
        row_.operands[k] = streams_[k] ? streams_[k]->stage(values, row_size) : values;
      }
      form_(row_);
    }
    for (int k = 0; k < count; ++k) {
      const HostBlock own = block(k, place, rows);
      if (is_output(k) && !own.is_ready()) write_block(own, starts[k], pitch_of(own));
    }
  }

  const RowPlan& plan_;
  RowForm form_;
  HostRow row_;
  std::array<HostScratch, Operands::capacity> scratch_;
  std::array<std::optional<StreamWriter>, Operands::capacity> streams_;
};

}  // namespace

void run_rows_on_cpu(const Call& call, const RowPlan& plan, RowForm form) {
  const auto run_rows = [&](std::int64_t begin, std::int64_t end) {
    RowTiles tiles(call, plan, form);
    if (plan.first_sum == plan.element_count) return tiles.run(begin, end);
    for (std::int64_t part = begin; part < end; ++part) {
      tiles.start_part(part);
      tiles.run(part * plan.rows.count / plan.parts, (part + 1) * plan.rows.count / plan.parts);
    }
  };
  const std::int64_t part_size = plan.rows.count / plan.parts * (plan.walk.run_length() + 16);
  cpu::parallel_for(plan.parts, ceil_div(elements_per_task, part_size), std::cref(run_rows));
}

}  // namespace kernelry
