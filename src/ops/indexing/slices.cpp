// The operators that move whole slices, one for each index.
#include <cstring>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/indexing.hpp>

#include "ops/indexing/elements.hpp"
#include "ops/indexing/indices.hpp"
#include "ops/indexing/repeats.hpp"

namespace kernelry {
namespace {

const Operator& index_select_op = declare(index_select,
                                          {.name = "index_select",
                                           .family = "indexing",
                                           .inputs = "x, index index",
                                           .dtypes = any_dtype,
                                           .help = "The slices of x along dim that index[N] names."},
                                          {{"dim", &IndexOptions::dim}});
const Operator& index_copy_op = declare(index_copy,
                                        {.name = "index_copy",
                                         .family = "indexing",
                                         .inputs = "x, index index, src",
                                         .dtypes = any_dtype,
                                         .help = "x with the slices of src put where index[N] names along "
                                                 "dim. Among duplicates, the last is kept."},
                                        {{"dim", &IndexOptions::dim}});
const Operator& embedding_op =
    declare(embedding, {.name = "embedding",
                        .family = "indexing",
                        .inputs = "w, index index",
                        .dtypes = any_dtype,
                        .help = "The rows of w[V, D] that an index of any shape names."});

const KernelTemplate slices_kernel({.module = "indexing",
                                    .operation = "move_slices",
                                    .file = "ops/indexing/slices.kr",
                                    .dtypes = word_dtypes.list(),
                                    .constants = {
                                        {"PACK", 4}, {"WIDE_INDICES", 1}, {"INTO_TABLE", 0}, {"SIFTED", 0}}});
const KernelTemplate check_kernel({.module = "indexing",
                                   .operation = "check_indices",
                                   .file = "ops/indexing/check_indices.kr",
                                   .dtypes = {DType::u32},
                                   .constants = {{"WIDE_INDICES", 1}}});
/// As ITEMS in slices.kr.
constexpr std::int64_t units_per_thread = 4;
const Tunable cached_mebibytes("slices cached MiB", {16, 0, 32});

/// Between a table of `size` slices and a list of one for each index, `outer` times over. All is contiguous.
struct SliceMove {
  const Tensor& from;
  const Tensor& index;
  const Tensor& to;
  AroundDim table;
  bool into_table;

  std::int64_t slice_bytes() const { return table.inner * static_cast<std::int64_t>(item_size(to.dtype())); }
};

void move_slices_on_cpu(const Call& call, const SliceMove& move) {
  const std::vector<std::int64_t> chosen = checked_indices(call, move.index, move.table.length);
  const std::int64_t count = std::ssize(chosen);
  // Only the last of the duplicates is written, so no two threads share a slice.
  std::vector<bool> is_skipped(count);
  if (move.into_table) {
    std::vector<bool> is_taken(move.table.length);
    for (std::int64_t i = count - 1; i >= 0; --i) {
      is_skipped[i] = chosen[i] < 0 || is_taken[chosen[i]];
      if (!is_skipped[i]) is_taken[chosen[i]] = true;
    }
  }
  const auto* from = static_cast<const std::byte*>(move.from.host_data());
  auto* to = static_cast<std::byte*>(move.to.host_data());
  const std::int64_t bytes = move.slice_bytes();
  const bool streams =
      !move.into_table && bytes >= 1024 && is_worth_streaming(move.table.outer * count * bytes);
  const auto body = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t listed = begin; listed < end; ++listed) {
      if (is_skipped[listed % count]) continue;
      const std::int64_t tabled = listed / count * move.table.length + chosen[listed % count];
      if (chosen[listed % count] < 0) {
        std::memset(to + listed * bytes, 0, bytes);
      } else if (streams) {
        stream_bytes(to + listed * bytes, from + tabled * bytes, bytes);
      } else {
        std::memcpy(to + (move.into_table ? tabled : listed) * bytes,
                    from + (move.into_table ? listed : tabled) * bytes, bytes);
      }
    }
  };
  cpu::parallel_for(move.table.outer * count, ceil_div(8 * elements_per_task, bytes + 32), std::cref(body));
}

/// Where slices are read more than once, all are taken a band at a time, so that the table's band stays in a
/// large GPU's cache. A band is whole bursts of memory.
std::int64_t band_bytes(const SliceMove& move) {
  const std::int64_t cached_bytes =
      cached_mebibytes.pick(move.to.device(), move.to.dtype(), {move.table.length, move.table.inner}) << 20;
  constexpr std::int64_t burst = 256;
  const std::int64_t fitting = cached_bytes / std::max<std::int64_t>(move.table.length, 1) / burst * burst;
  const bool repeats = !move.into_table && move.index.numel() > move.table.length;
  const bool splits_sectors = move.slice_bytes() % 32 != 0;
  return repeats && fitting > 0 && !splits_sectors ? std::min(fitting, move.slice_bytes())
                                                   : move.slice_bytes();
}

#include "ops/indexing/slices_plan.kr"

void move_slices_on_gpu(const Call& call, const SliceMove& move) {
  const Words words(move.slice_bytes(), {move.from, move.to});
  const std::int64_t units = move.slice_bytes() / words.unit;
  const std::int64_t band = band_bytes(move) / words.unit;
  const std::int64_t count = move.index.numel();
  const std::int64_t listed = move.table.outer * count;
  const int threads = group_size(call.device());
  const bool sifts = move.into_table && may_repeat(move.index, 0);
  slices_kernel
      .get(call.device(), words.dtype, {threads},
           {words.pack, move.index.dtype() == DType::i64, move.into_table, sifts})
      .launch(Groups{ceil_div(listed * band, threads * units_per_thread), ceil_div(units, band)},
              words.of(move.from), sifts ? sift_repeats(call, move.index, 0, move.table.length) : move.index,
              words.of(move.to), Slices{move.table.length, count, units, band, listed});
}

void check_indices_on_cpu(const Call& call, const Tensor& index, std::int64_t size) {
  checked_indices(call, index, size);
}

void check_indices_on_gpu(const Call& call, const Tensor& index, std::int64_t size) {
  if (index.numel() == 0) return;
  check_kernel.get(call.device(), DType::u32, {group_size(call.device())}, {index.dtype() == DType::i64})
      .launch(Items{index.numel()}, index, index.numel(), size);
}

const auto check_variants = cpu_and_portable("index check", check_indices_on_cpu, check_indices_on_gpu);
const auto slice_variants = cpu_and_portable("slices", move_slices_on_cpu, move_slices_on_gpu);

/// The index is contiguous, with an entry for each of the list's slices along dim.
void move_slices(Call& call, ElementMove::Kind kind, const Tensor& table, const Tensor& index,
                 const Tensor& list, int dim) {
  const AroundDim slices(table.shape(), dim);
  if (list.numel() == 0) return check_variants.run({call.device()}, call, index, slices.length);
  const bool into_table = kind == ElementMove::Kind::scatter;
  // A view is copied first only if that is less work than reading it where it is.
  if (!list.is_contiguous() || (!table.is_contiguous() && (into_table || list.numel() < table.numel()))) {
    Shape strides;
    for (int d = 0; d < list.rank(); ++d) strides.push_back(d == dim);
    return move_elements(call, {kind, table, as_strided(index, list.shape(), strides), list, dim});
  }
  const Tensor packed = table.contiguous();
  slice_variants.run({call.device()}, call,
                     {into_table ? list : packed, index, into_table ? packed : list, slices, into_table});
}

}  // namespace

Tensor index_select(const Tensor& x, const Tensor& index, const IndexOptions& options) {
  Call call(index_select_op, {x, index}, options);
  const int dim = call.dim(options.dim, x.rank());
  const Tensor& y = call.output(options.out, shape_of_slices(call, x, index, dim), x.dtype());
  move_slices(call, ElementMove::Kind::gather, call.input(x), call.contiguous(index), y, dim);
  return call.finish();
}

Tensor index_copy(const Tensor& x, const Tensor& index, const Tensor& src, const IndexOptions& options) {
  Call call(index_copy_op, {x, index, src}, options);
  const int dim = call.dim(options.dim, x.rank());
  call.check_shape(src, shape_of_slices(call, x, index, dim));
  const Tensor& y = output_like(call, x, options.out, {index, src});
  y.copy_from(x);
  move_slices(call, ElementMove::Kind::scatter, y, call.contiguous(index), call.input(src), dim);
  return call.finish();
}

Tensor embedding(const Tensor& w, const Tensor& index, const OutputOptions& options) {
  Call call(embedding_op, {w, index}, options);
  call.check(w.rank() == 2, "w has shape {}, and must have two dims", w.shape());
  call.check(index.rank() < max_rank, "index has shape {}, so the result would pass {} dims", index.shape(),
             max_rank);
  Shape shape = index.shape();
  shape.push_back(w.size(1));
  const Tensor& y = call.output(options.out, shape, w.dtype(), Writes::contiguous);
  move_slices(call, ElementMove::Kind::gather, call.input(w), call.contiguous(index),
              y.reshape({index.numel(), w.size(1)}), 0);
  return call.finish();
}

}  // namespace kernelry
