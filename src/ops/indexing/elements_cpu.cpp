#include <algorithm>
#include <cstring>

#include "backends/cpu/parallel.hpp"
#include "core/arithmetic.hpp"
#include "ops/around_dim.hpp"
#include "ops/engines/host_blocks.hpp"
#include "ops/indexing/elements.hpp"
#include "runtime/views.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t run_capacity = 1024;

/// Moves the list's elements from `first` on, whose partners in the table are at the offsets.
using RunMover = void (*)(const ElementMove& move, std::int64_t first, std::span<const std::int64_t> offsets);

template <std::int64_t size>
void copy_run(const ElementMove& move, std::int64_t first, std::span<const std::int64_t> offsets) {
  auto* table = static_cast<std::byte*>(move.table.host_data());
  auto* list = static_cast<std::byte*>(element_address(move.list, first));
  if (move.kind == ElementMove::Kind::gather) {
    for (std::size_t i = 0; i < offsets.size(); ++i)
      std::memcpy(list + i * size, table + offsets[i] * size, size);
  } else {
    for (std::size_t i = 0; i < offsets.size(); ++i)
      std::memcpy(table + offsets[i] * size, list + i * size, size);
  }
}

template <class Real>
void add_run(const ElementMove& move, std::int64_t first, std::span<const std::int64_t> offsets) {
  std::array<Real, run_capacity> values;
  read_block({move.list, first, 1, std::ssize(offsets), 0, 1}, values.data(), 0);
  auto* sums = static_cast<Real*>(move.table.host_data());
  for (std::size_t i = 0; i < offsets.size(); ++i) sums[offsets[i]] += values[i];
}

RunMover run_mover(const ElementMove& move) {
  if (move.kind == ElementMove::Kind::add)
    return move.table.dtype() == DType::f64 ? add_run<double> : add_run<float>;
  switch (item_size(move.table.dtype())) {
    case 1: return copy_run<1>;
    case 2: return copy_run<2>;
    case 4: return copy_run<4>;
    case 8: return copy_run<8>;
    default: return copy_run<16>;
  }
}

/// Where the table has the item of the index's dims [first, last) that is number `item` in row-major order.
std::int64_t table_offset(const Shape& sizes, const Shape& strides, int first, int last, std::int64_t item) {
  std::int64_t offset = 0;
  for (int d = last - 1; d >= first; item /= sizes[d--]) offset += item % sizes[d] * strides[d];
  return offset;
}

}  // namespace

// A task takes one part of a band of neighbouring lines along dim. Only a gather splits its lines, so
// duplicates are written in order by one thread.
void move_elements_on_cpu(const Call& call, const ElementMove& move) {
  const Shape& sizes = move.index.shape();
  const Shape strides = packed_strides(move.table.shape());
  const AroundDim lines(sizes, move.dim);
  const std::int64_t size = move.size();
  const std::int64_t step = AroundDim(move.table.shape(), move.dim).inner;
  const std::int64_t band = std::min<std::int64_t>(lines.inner, 64);
  const std::int64_t bands = ceil_div(lines.inner, band);
  const std::int64_t span = move.kind == ElementMove::Kind::gather
                                ? std::min(lines.length, elements_per_task / band)
                                : lines.length;
  const std::int64_t parts = ceil_div(lines.length, span);
  const std::int64_t rows_per_run = bands == 1 ? run_capacity / band : 1;
  const RunMover move_run = run_mover(move);

  const auto body = [&](std::int64_t begin, std::int64_t end) {
    std::array<std::int64_t, run_capacity> line_starts;
    std::array<std::int64_t, run_capacity> offsets;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t outer = task / parts / bands;
      const std::int64_t column = task / parts % bands * band;
      const std::int64_t width = std::min(band, lines.inner - column);
      const std::int64_t base = table_offset(sizes, strides, 0, move.dim, outer);
      for (std::int64_t i = 0; i < width; ++i)
        line_starts[i] = base + table_offset(sizes, strides, move.dim + 1, sizes.size(), column + i);
      const std::int64_t filled = std::min(rows_per_run, span) * width;
      for (std::int64_t done = width; done < filled; done *= 2)
        std::copy_n(line_starts.begin(), std::min(done, filled - done), &line_starts[done]);

      const std::int64_t last = std::min(lines.length, (task % parts + 1) * span);
      for (std::int64_t row = task % parts * span; row < last; row += rows_per_run) {
        const std::int64_t first = (outer * lines.length + row) * lines.inner + column;
        const std::int64_t count = std::min(rows_per_run, last - row) * width;
        read_block({move.index, first, 1, count, 0, 1}, offsets.data(), 0);
        for (std::int64_t i = 0; i < count; ++i) {
          call.check_index(offsets[i], size);
          offsets[i] = line_starts[i] + offsets[i] * step;
        }
        move_run(move, first, std::span(offsets).first(count));
      }
    }
  };
  cpu::parallel_for(lines.outer * bands * parts, ceil_div(elements_per_task, band * span), std::cref(body));
}

}  // namespace kernelry
