#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/half.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/shapes.hpp>

#include "ops/indexing/elements.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t widest_band = 64;

/// In the table, the index and the list.
using Offsets = std::array<std::int64_t, 3>;

/// The rows [first, last) of some neighbouring lines along dim, which start at the offsets.
struct Band {
  std::span<const Offsets> lines;
  std::int64_t first;
  std::int64_t last;
};

/// Calls pair(the table's element, the list's), or for a bad index miss(the list's).
template <class Index, class InTable, class InList>
void pair_elements(const Call& call, const ElementMove& move, Band band, auto pair, auto miss) {
  auto* table = static_cast<InTable*>(move.table.host_data());
  const auto* index = static_cast<const Index*>(move.index.host_data());
  auto* list = static_cast<InList*>(move.list.host_data());
  const std::int64_t size = move.size();
  const std::int64_t step = move.step();
  const std::int64_t index_step = move.index.rank() > 0 ? move.index.strides()[move.dim] : 0;
  const std::int64_t list_step = move.list.rank() > 0 ? move.list.strides()[move.dim] : 0;
  const auto pair_rows = [&](Offsets line, std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      const std::int64_t chosen = index[line[1] + row * index_step];
      InList& listed = list[line[2] + row * list_step];
      call.is_in_range(chosen, size) ? pair(table[line[0] + chosen * step], listed) : miss(listed);
    }
  };
  // Neighbouring lines share their cache lines, so they take turns.
  const std::int64_t turn = band.lines.size() == 1 ? band.last - band.first : 8;
  for (std::int64_t row = band.first; row < band.last; row += turn) {
    for (const Offsets& line : band.lines) pair_rows(line, row, std::min(row + turn, band.last));
  }
}

template <class Index, std::size_t size>
void copy_band(const Call& call, const ElementMove& move, const Band& band) {
  using Item = std::array<std::byte, size>;
  if (move.kind == ElementMove::Kind::gather) {
    pair_elements<Index, Item, Item>(
        call, move, band, [](Item from, Item& to) { to = from; }, [](Item& to) { to = {}; });
  } else {
    pair_elements<Index, Item, Item>(
        call, move, band, [](Item& to, Item from) { to = from; }, [](Item) {});
  }
}

template <class Index, class Sum, class Term>
void add_band(const Call& call, const ElementMove& move, const Band& band) {
  pair_elements<Index, Sum, Term>(
      call, move, band, [](Sum& sum, Term term) { sum += term; }, [](Term) {});
}

using BandMover = void (*)(const Call&, const ElementMove&, const Band&);

template <class Index>
BandMover band_mover(const ElementMove& move) {
  if (move.kind == ElementMove::Kind::add) {
    switch (move.list.dtype()) {
      case DType::f16: return add_band<Index, float, Float16>;
      case DType::bf16: return add_band<Index, float, BFloat16>;
      case DType::f32: return add_band<Index, float, float>;
      default: return add_band<Index, double, double>;
    }
  }
  switch (item_size(move.table.dtype())) {
    case 1: return copy_band<Index, 1>;
    case 2: return copy_band<Index, 2>;
    case 4: return copy_band<Index, 4>;
    case 8: return copy_band<Index, 8>;
    default: return copy_band<Index, 16>;
  }
}

/// Moves on to the item of the index's dims [first, last) that is number `item` in row-major order.
Offsets moved_to_item(Offsets at, const ElementMove& move, int first, int last, std::int64_t item) {
  const Shape& sizes = move.index.shape();
  for (int d = last - 1; d >= first; item /= sizes[d--]) {
    const std::int64_t coordinate = item % sizes[d];
    at[0] += coordinate * move.table.strides()[d];
    at[1] += coordinate * move.index.strides()[d];
    at[2] += coordinate * move.list.strides()[d];
  }
  return at;
}

}  // namespace

// A task takes one part of a band of neighbouring lines along dim. Only a gather splits its lines, so
// duplicates are written in order by one thread.
void move_elements_on_cpu(const Call& call, const ElementMove& move) {
  const AroundDim lines(move.index.shape(), move.dim);
  const std::int64_t band = std::min(lines.inner, widest_band);
  const std::int64_t bands = ceil_div(lines.inner, band);
  const std::int64_t span = move.kind == ElementMove::Kind::gather
                                ? std::min(lines.length, elements_per_task / band)
                                : lines.length;
  const std::int64_t parts = ceil_div(lines.length, span);
  const BandMover move_band =
      move.index.dtype() == DType::i64 ? band_mover<std::int64_t>(move) : band_mover<std::int32_t>(move);

  const auto body = [&](std::int64_t begin, std::int64_t end) {
    std::array<Offsets, widest_band> starts;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t column = task / parts % bands * band;
      const std::int64_t width = std::min(band, lines.inner - column);
      const Offsets base = moved_to_item({}, move, 0, move.dim, task / parts / bands);
      for (std::int64_t i = 0; i < width; ++i)
        starts[i] = moved_to_item(base, move, move.dim + 1, move.index.rank(), column + i);
      const std::int64_t first = task % parts * span;
      move_band(call, move, {std::span(starts).first(width), first, std::min(lines.length, first + span)});
    }
  };
  cpu::parallel_for(lines.outer * bands * parts, ceil_div(elements_per_task, band * span), std::cref(body));
}

}  // namespace kernelry
