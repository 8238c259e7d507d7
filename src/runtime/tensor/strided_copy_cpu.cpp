#include <algorithm>
#include <cstring>
#include <vector>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "core/transpose.hpp"
#include "platform/per_thread.hpp"
#include "runtime/tensor/strided_copy.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t bytes_per_piece = 64 << 10;

/// Steps through the leading dims of a plan in row-major order, and keeps both offsets, in units.
class Walk {
public:
  Walk(const CopyPlan& plan, int dims, std::int64_t item) : plan_(plan), dims_(dims) {
    for (int dim = dims - 1; dim >= 0; --dim) {
      move(dim, item % plan.shape[dim]);
      item /= plan.shape[dim];
    }
  }

  void next() {
    for (int dim = dims_ - 1; dim >= 0; --dim) {
      if (index_[dim] + 1 < plan_.shape[dim]) return move(dim, 1);
      move(dim, -index_[dim]);
    }
  }

  std::int64_t to = 0;
  std::int64_t from = 0;

private:
  void move(int dim, std::int64_t steps) {
    index_[dim] += steps;
    to += steps * plan_.to_strides[dim];
    from += steps * plan_.from_strides[dim];
  }

  const CopyPlan& plan_;
  int dims_;
  std::array<std::int64_t, max_rank> index_{};
};

std::int64_t leading_count(const CopyPlan& plan, int dims) {
  std::int64_t count = 1;
  for (int dim = 0; dim < dims; ++dim) count *= plan.shape[dim];
  return count;
}

template <std::int64_t unit>
void copy_run(std::byte* __restrict to, std::int64_t to_stride, const std::byte* __restrict from,
              std::int64_t from_stride, std::int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * unit);
  } else if (to_stride == 1 && from_stride == 0) {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * unit, from, unit);
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_stride * unit, from + i * from_stride * unit, unit);
    }
  }
}

template <std::int64_t unit>
void copy_rows(const CopyPlan& plan, std::byte* to, const std::byte* from) {
  const int last = plan.shape.size() - 1;
  const std::int64_t length = plan.shape[last];
  const std::int64_t to_stride = plan.to_strides[last];
  const std::int64_t from_stride = plan.from_strides[last];
  const auto copy_piece = [&](std::int64_t begin, std::int64_t end) {
    Walk row(plan, last, begin / length);
    for (std::int64_t column = begin % length; begin < end; column = 0, row.next()) {
      const std::int64_t count = std::min(length - column, end - begin);
      copy_run<unit>(to + (row.to + column * to_stride) * unit, to_stride,
                     from + (row.from + column * from_stride) * unit, from_stride, count);
      begin += count;
    }
  };
  cpu::parallel_for(leading_count(plan, last + 1), bytes_per_piece / unit, std::cref(copy_piece));
}

/// Of the plan's last two dims. Its corner's offsets are in units.
struct Tile {
  std::int64_t to;
  std::int64_t from;
  std::int64_t rows;
  std::int64_t columns;
};

void for_each_tile(const CopyPlan& plan, std::int64_t side, const std::function<void(const Tile&)>& copy) {
  const int row_dim = plan.shape.size() - 2;
  const int column_dim = row_dim + 1;
  const std::int64_t rows = plan.shape[row_dim];
  const std::int64_t columns = plan.shape[column_dim];
  const std::int64_t down = ceil_div(rows, side);
  const std::int64_t across = ceil_div(columns, side);
  const auto copy_piece = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t left = index % across * side;
      const std::int64_t top = index / across % down * side;
      const Walk matrix(plan, row_dim, index / across / down);
      copy({matrix.to + top * plan.to_strides[row_dim] + left * plan.to_strides[column_dim],
            matrix.from + top * plan.from_strides[row_dim] + left * plan.from_strides[column_dim],
            std::min(side, rows - top), std::min(side, columns - left)});
    }
  };
  const std::int64_t tile_size = std::min(side, rows) * std::min(side, columns) * plan.unit;
  cpu::parallel_for(leading_count(plan, row_dim) * down * across, bytes_per_piece / tile_size,
                    std::cref(copy_piece));
}

/// A tile passes through a buffer: read in place, its rows would evict each other when a stride is a power of
/// two.
template <std::int64_t unit>
void copy_tiles(const CopyPlan& plan, std::byte* to, const std::byte* from) {
  constexpr std::int64_t side = unit <= 4 ? 64 : 32;
  const int row_dim = plan.shape.size() - 2;
  const int column_dim = row_dim + 1;
  for_each_tile(plan, side, [&](const Tile& tile) {
    alignas(cache_line) std::array<std::byte, side * side * unit> buffer;
    for (std::int64_t column = 0; column < tile.columns; ++column) {
      copy_run<unit>(buffer.data() + column * side * unit, 1,
                     from + (tile.from + column * plan.from_strides[column_dim]) * unit,
                     plan.from_strides[row_dim], tile.rows);
    }
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      copy_run<unit>(to + (tile.to + row * plan.to_strides[row_dim]) * unit, plan.to_strides[column_dim],
                     buffer.data() + row * unit, side, tile.columns);
    }
  });
}

/// Words that are neighbours on both sides turn in vector registers. A tile's rows are long enough to be read
/// and written at the speed of memory.
void transpose_tiles(const CopyPlan& plan, std::byte* to, const std::byte* from) {
  constexpr std::int64_t unit = 4;
  constexpr std::int64_t side = 256;
  constexpr std::int64_t pitch = side + cache_line / unit;
  const bool streams = is_worth_streaming(leading_count(plan, plan.shape.size()) * unit);
  for_each_tile(plan, side, [&](const Tile& tile) {
    std::byte* corner = to + tile.to * unit;
    const std::int64_t to_pitch = plan.to_strides[plan.shape.size() - 2];
    const std::int64_t from_pitch = plan.from_strides[plan.shape.size() - 1];
    if (!streams || tile.columns < side / 2)
      return transpose_words(corner, to_pitch, from + tile.from * unit, from_pitch, tile.columns, tile.rows);
    struct alignas(cache_line) Row {
      std::byte bytes[pitch * unit];
    };
    auto& rows = platform::per_thread<std::vector<Row>>();
    rows.resize(side);
    transpose_words(rows.data(), pitch, from + tile.from * unit, from_pitch, tile.columns, tile.rows);
    for (std::int64_t row = 0; row < tile.rows; ++row)
      stream_bytes(corner + row * to_pitch * unit, &rows[row], tile.columns * unit);
  });
}

template <std::int64_t unit>
void copy_units(const CopyPlan& plan, std::byte* to, const std::byte* from) {
  const int last = plan.shape.size() - 1;
  if (unit == 4 && plan.transposes && plan.to_strides[last] == 1 && plan.from_strides[last - 1] == 1)
    return transpose_tiles(plan, to, from);
  (plan.transposes ? copy_tiles<unit> : copy_rows<unit>)(plan, to, from);
}

}  // namespace

void copy_on_cpu(const CopyPlan& plan, std::byte* to, const std::byte* from) {
  switch (plan.unit) {
    case 1: return copy_units<1>(plan, to, from);
    case 2: return copy_units<2>(plan, to, from);
    case 4: return copy_units<4>(plan, to, from);
    case 8: return copy_units<8>(plan, to, from);
    default: return copy_units<16>(plan, to, from);
  }
}

}  // namespace kernelry
