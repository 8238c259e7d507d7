// The operators that move whole slices, one for each index.
#include <numeric>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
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

KernelTemplate::Description describe_slices(const char* variant, const char* entry_point) {
  return {.module = "indexing",
          .operation = "move_slices",
          .variant = variant,
          .file = "ops/indexing/slices.kr",
          .entry_point = entry_point,
          .dtypes = word_dtypes.list(),
          .constants = {{"PACK", 4}, {"WIDE_INDICES", 1}, {"INTO_TABLE", 0}, {"SIFTED", 0}}};
}

const KernelTemplate bands_kernel(describe_slices("", "move_bands"));
const KernelTemplate slices_kernel(describe_slices("whole", "move_whole_slices"));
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
  bool is_sifted;

  std::int64_t slice_bytes() const { return table.inner * static_cast<std::int64_t>(item_size(to.dtype())); }
  const Kernel& kernel(const KernelTemplate& mover, const Words& words, Dim3 group) const {
    return mover.get(to.device(), words.dtype, group,
                     {words.pack, index.dtype() == DType::i64, into_table, is_sifted});
  }
};

void move_whole_slices(const SliceMove& move) {
  const Words words(std::gcd(move.slice_bytes(), 4), {move.from, move.to});
  const std::int64_t count = move.index.numel();
  const PlaceLaunch each(move.to.device(), move.table.outer * count, move.slice_bytes() / words.unit);
  move.kernel(slices_kernel, words, each.group)
      .launch(each.groups, words.of(move.from), move.index, words.of(move.to), each.places, move.table.length,
              Divisor(count));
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

void move_bands(const SliceMove& move) {
  const Words words(move.slice_bytes(), {move.from, move.to});
  const std::int64_t units = move.slice_bytes() / words.unit;
  const std::int64_t band = band_bytes(move) / words.unit;
  const std::int64_t count = move.index.numel();
  const std::int64_t listed = move.table.outer * count;
  const int threads = group_size(move.to.device());
  move.kernel(bands_kernel, words, {threads})
      .launch(Groups{ceil_div(listed * band, threads * units_per_thread), ceil_div(units, band)},
              words.of(move.from), move.index, words.of(move.to),
              Slices{move.table.length, count, units, band, listed});
}

void check_indices(const Tensor& index, std::int64_t size) {
  if (index.numel() == 0) return;
  check_kernel.get(index.device(), DType::u32, {group_size(index.device())}, {index.dtype() == DType::i64})
      .launch(Items{index.numel()}, index, index.numel(), size);
}

const auto slice_variants = cpu_kernel_and_portable("slices", move_whole_slices, move_bands);

/// The index is contiguous, with an entry for each of the list's slices along dim.
void move_slices(Call& call, ElementMove::Kind kind, const Tensor& table, const Tensor& index,
                 const Tensor& list, int dim) {
  const AroundDim slices(table.shape(), dim);
  if (list.numel() == 0) return check_indices(index, slices.length);
  const bool into_table = kind == ElementMove::Kind::scatter;
  // A view is copied first only if that is less work than reading it where it is.
  const bool stays_a_view =
      !list.is_contiguous() || (!table.is_contiguous() && (into_table || list.numel() < table.numel()));
  if (stays_a_view || (call.device().is_cpu() && slices.inner == 1)) {
    Shape strides;
    for (int d = 0; d < list.rank(); ++d) strides.push_back(d == dim);
    return move_elements(call, {kind, table, as_strided(index, list.shape(), strides), list, dim});
  }
  const Tensor packed = table.contiguous();
  const bool sifts = into_table && may_repeat(index, 0);
  slice_variants.run({call.device()},
                     {into_table ? list : packed, sifts ? sift_repeats(call, index, 0, slices.length) : index,
                      into_table ? packed : list, slices, into_table, sifts});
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
