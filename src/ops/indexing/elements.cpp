// The operators that take one index for each element.
#include "ops/indexing/elements.hpp"

#include <kernelry/extend/accumulator.hpp>
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/walk.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/indexing.hpp>

#include "ops/indexing/indices.hpp"
#include "ops/indexing/repeats.hpp"

namespace kernelry {
namespace {

const OptionField gather_dim("dim", &GatherOptions::dim);

const Operator& gather_op = declare(gather,
                                    {.name = "gather",
                                     .family = "indexing",
                                     .inputs = "x, index index",
                                     .dtypes = any_dtype,
                                     .help = "The elements of x that the index names along dim."},
                                    {gather_dim});
const Operator& scatter_op = declare(scatter,
                                     {.name = "scatter",
                                      .family = "indexing",
                                      .inputs = "x, index index, src",
                                      .dtypes = any_dtype,
                                      .help = "x with the elements of src put where the index names along "
                                              "dim. Among duplicates, the last is kept."},
                                     {gather_dim});
const Operator& scatter_add_op =
    declare(scatter_add,
            {.name = "scatter_add",
             .family = "indexing",
             .inputs = "x, index index, src",
             .help = "x with the elements of src added where the index names along dim."},
            {gather_dim});

KernelTemplate::Description describe_pairs(const char* variant, const char* entry_point, bool adds = false) {
  return {.module = "indexing",
          .operation = adds ? "scatter_add" : "move_elements",
          .variant = variant,
          .file = "ops/indexing/elements.kr",
          .entry_point = entry_point,
          .dtypes = (adds ? floats : word_dtypes).list(),
          .defines = {{"ADDS", adds ? "1" : "0"}},
          .constants = {{"RANK", 2},
                        {"WIDE_INDICES", 1},
                        {"IN_ORDER", 1},
                        {"SIFTED", 0},
                        {"PACK", adds ? 1 : 2},
                        {"INTO_TABLE", adds}}};
}

const KernelTemplate move_together(describe_pairs("", "pair_together"));
const KernelTemplate find_places(describe_pairs("places", "find_places"));
const KernelTemplate move_in_turn(describe_pairs("in_turn", "pair_in_turn"));
const KernelTemplate add_in_turn(describe_pairs("in_turn", "pair_in_turn", true));
const KernelTemplate add_by_lines(describe_pairs("lines", "pair_by_lines", true));
const KernelTemplate gather_by_rows(describe_pairs("by_rows", "pair_by_rows"));

constexpr int RANK = max_rank;
#include "ops/indexing/elements_plan.kr"

struct CollapsedLayout : ElementLayout {
  CollapsedLayout(const ElementMove& move, const Tensor& index)
      : ElementLayout{index.numel(), move.size(), move.step(), {}} {
    Shape sizes = index.shape();
    std::array strides{with_size(move.table.strides(), move.dim, 0), index.strides(), move.list.strides()};
    collapse_dims(sizes, strides);
    rank = sizes.size();
    for (int d = 0; d < rank; ++d) dims[d] = {sizes[d], {strides[0][d], strides[1][d], strides[2][d]}};
  }

  /// The kernel's struct ends after the dims that are in use.
  KernelArgument argument() const {
    KernelArgument bytes(0);
    bytes.value =
        std::as_bytes(std::span(this, 1)).first(offsetof(ElementLayout, dims) + rank * sizeof(ElementDim));
    return bytes;
  }

  int rank;
};

void launch_pairs(const KernelTemplate& kernel, const ElementMove& move, const Tensor& index, bool is_sifted,
                  int threads, Groups groups, const auto&... more) {
  const CollapsedLayout layout(move, index);
  const bool adds = move.adds();
  const bool into_table = move.kind != ElementMove::Kind::gather;
  const Words words(item_size(move.list.dtype()), {});
  const auto as_moved = [&](const Tensor& tensor) { return adds ? tensor : words.of(tensor); };
  kernel
      .get(index.device(), adds ? move.list.dtype() : words.dtype, {threads},
           {layout.rank, index.dtype() == DType::i64, index.is_contiguous() && move.list.is_contiguous(),
            is_sifted, adds ? 1 : words.pack, into_table})
      .launch(groups, as_moved(into_table ? move.list : move.table), index,
              as_moved(into_table ? move.table : move.list), layout.argument(), more...);
}

void move_portably(const Call& call, const ElementMove& move) {
  const bool sifts = move.kind == ElementMove::Kind::scatter && may_repeat(move.index, move.dim);
  const int threads = group_size(call.device());
  launch_pairs(move_together, move,
               sifts ? sift_repeats(call, move.index, move.dim, move.size()) : move.index, sifts, threads,
               ceil_div(move.index.numel(), threads * ITEMS));
}

void move_on_cpu(const Call& call, const ElementMove& move) {
  if (move.kind == ElementMove::Kind::gather) {
    const CollapsedLayout layout(move, move.index);
    const std::int64_t width = layout.dims[layout.rank - 1].size.value;
    const PlaceLaunch each(call.device(), layout.count / width, width);
    return launch_pairs(gather_by_rows, move, move.index, false, each.group.x, each.groups, each.places);
  }
  // One thread has all the elements that could share a place.
  const auto [outer, length, inner] = AroundDim(move.index.shape(), move.dim);
  const Turns turns = inner == 1 ? Turns{1, length, length} : Turns{length, inner, 64};
  launch_pairs(move.adds() ? add_in_turn : move_in_turn, move, move.index, false, 1,
               {ceil_div(turns.run, turns.band), outer}, turns);
}

/// The index may be longer than the tensor only along `free_dim`.
void check_index_fits(const Call& call, const Tensor& index, std::string_view name, const Tensor& tensor,
                      int free_dim) {
  call.check(index.rank() == tensor.rank(),
             "index has shape {} and {} has {}, and they must have as many dims", index.shape(), name,
             tensor.shape());
  for (int d = 0; d < index.rank(); ++d) {
    call.check(d == free_dim || index.size(d) <= tensor.size(d),
               "index has shape {}, which passes {}'s shape {} along dim {}", index.shape(), name,
               tensor.shape(), d);
  }
}

/// The part of src that the index spans.
Tensor scattered_part(Call& call, const Tensor& index, const Tensor& src) {
  check_index_fits(call, index, "src", src, -1);
  const Tensor& here = call.input(src);
  return as_strided(here, index.shape(), here.strides());
}

const auto move_variants = cpu_kernel_and_portable("elements", move_on_cpu, move_portably);

/// Atomics would add in any order, so the elements are added as slices: whole ones if the index is a
/// broadcast list.
void add_as_slices(Call& call, const Tensor& x, const ElementMove& move, const Tensor& y) {
  const Device device = call.device();
  const Tensor list = without_repeats(move.index, ~(1U << move.dim));
  const std::int64_t length = AroundDim(move.index.shape(), move.dim).length;
  if (list.numel() == length && move.index.shape() == with_size(y.shape(), move.dim, length))
    return sum_slices(call, call.contiguous(x), list.contiguous(), move.list.contiguous(), y, move.dim);
  const Tensor places = Tensor::empty({move.index.numel()}, DType::i64, device);
  const CollapsedLayout layout({move.kind, y, move.index, move.list, move.dim}, move.index);
  const int threads = group_size(device);
  find_places.get(device, DType::u32, {threads}, {layout.rank, move.index.dtype() == DType::i64, false})
      .launch(Groups{ceil_div(places.numel(), threads * ITEMS)}, move.index, places, layout.argument());
  sum_slices(call, call.contiguous(x), places, move.list.contiguous(), y.reshape({y.numel()}), 0, true);
}

void scatter_together(Call& call, const Tensor& x, const ElementMove& move) {
  if (move.adds() && move.index.numel() > 0)
    return write_contiguous(move.table, [&](const Tensor& y) { add_as_slices(call, x, move, y); });
  move.table.copy_from(x);
  move_elements(call, move);
}

void scatter_in_turn(Call& call, const Tensor& x, const ElementMove& move) {
  if (!move.adds() || move.index.numel() == 0) return scatter_together(call, x, move);
  const Accumulator y(move.table, call.input(x));
  move_on_cpu(call, {move.kind, y.sums(), move.index, move.list, move.dim});
  y.round_to_result();
}

/// A line is one thread's work, so it must be short, or one of many.
Fit fits_lines(Call&, const Tensor&, const ElementMove& move) {
  const auto [outer, length, inner] = AroundDim(move.index.shape(), move.dim);
  return fit_if(move.adds() && move.index.numel() > 0 && length <= 4096,
                length <= 32 || outer * inner >= 1 << 15);
}

void scatter_by_lines(Call& call, const Tensor& x, const ElementMove& move) {
  const auto [outer, length, inner] = AroundDim(move.index.shape(), move.dim);
  const int threads = group_size(call.device());
  const Accumulator y(move.table, call.input(x));
  launch_pairs(add_by_lines, {move.kind, y.sums(), move.index, move.list, move.dim}, move.index, false,
               threads, ceil_div(outer * inner, threads), length, inner);
  y.round_to_result();
}

/// Each makes the table x, with the list scattered or added.
const Variants<Call&, const Tensor&, const ElementMove&> scatter_variants(
    "scatter", {{"cpu", VariantKind::cpu_kernel, scatter_in_turn},
                {"staged", VariantKind::portable, scatter_staged, fits_staging},
                {"lines", VariantKind::portable, scatter_by_lines, fits_lines},
                {"portable", VariantKind::portable, scatter_together}});

Tensor scatter_as(const Operator& op, ElementMove::Kind kind, const Tensor& x, const Tensor& index,
                  const Tensor& src, const GatherOptions& options) {
  Call call(op, {x, index, src}, options);
  const int dim = call.dim(*options.dim, x.rank());
  check_index_fits(call, index, "x", x, dim);
  const Tensor list = scattered_part(call, index, src);
  const Tensor& y = output_like(call, x, options.out, {index, src});
  const ElementMove move{kind, y, call.input(index), list, dim};
  scatter_variants.run(
      {call.device(), call.dtype(), {x.numel(), index.numel(), move.size(), kind == ElementMove::Kind::add}},
      call, x, move);
  return call.finish();
}

}  // namespace

void move_elements(const Call& call, const ElementMove& move) {
  if (move.index.numel() == 0) return;
  move_variants.run({call.device()}, call, move);
}

Tensor gather(const Tensor& x, const Tensor& index, const GatherOptions& options) {
  Call call(gather_op, {x, index}, options);
  const int dim = call.dim(*options.dim, x.rank());
  check_index_fits(call, index, "x", x, dim);
  const Tensor& y = call.output(options.out, index.shape(), x.dtype());
  move_elements(call, {ElementMove::Kind::gather, call.input(x), call.input(index), y, dim});
  return call.finish();
}

Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& src, const GatherOptions& options) {
  return scatter_as(scatter_op, ElementMove::Kind::scatter, x, index, src, options);
}

Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& src, const GatherOptions& options) {
  return scatter_as(scatter_add_op, ElementMove::Kind::add, x, index, src, options);
}

}  // namespace kernelry
