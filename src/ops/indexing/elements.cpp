// The operators that take one index for each element.
#include "ops/indexing/elements.hpp"

#include <kernelry/ops/indexing.hpp>

#include "core/arithmetic.hpp"
#include "engines/divisor.hpp"
#include "engines/operand_kernel.hpp"
#include "operator/declaration.hpp"
#include "ops/accumulator.hpp"
#include "ops/indexing/indices.hpp"
#include "ops/indexing/repeats.hpp"
#include "ops/words.hpp"
#include "runtime/device/cpu_forms.hpp"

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
             .help = "x with the elements of src added where the index names along dim. On a GPU, duplicates "
                     "add in an order that varies from run to run."},
            {gather_dim});

const BuiltinKernel element_mover(
    {.module = "indexing",
     .operation = "move_elements",
     .file = "ops/indexing/elements.kr",
     .dtypes = word_dtypes.list(),
     .constants = {
         {"RANK", 2}, {"WIDE_INDICES", 1}, {"IN_ORDER", 1}, {"SIFTED", 0}, {"PACK", 2}, {"INTO_TABLE", 0}}});
const BuiltinKernel element_adder({.module = "indexing",
                                   .operation = "scatter_add",
                                   .file = "ops/indexing/elements.kr",
                                   .dtypes = floats.list(),
                                   .constants = {
                                       {"RANK", 2}, {"WIDE_INDICES", 1}, {"IN_ORDER", 1}, {"SIFTED", 0}}});
/// As ITEMS in elements.kr.
constexpr std::int64_t elements_per_thread = 8;

/// As in elements.kr, where it ends after the dims that are in use.
struct ElementLayout {
  struct Dim {
    Divisor size;
    std::array<std::int64_t, 3> strides;
  };

  ElementLayout(const ElementMove& move, const Tensor& index)
      : count(index.numel()), size(move.size()), step(move.step()) {
    Shape sizes = index.shape();
    std::array strides{with_size(move.table.strides(), move.dim, 0), index.strides(), move.list.strides()};
    collapse_dims(sizes, strides);
    rank = sizes.size();
    for (int d = 0; d < rank; ++d) dims[d] = {sizes[d], {strides[0][d], strides[1][d], strides[2][d]}};
  }

  KernelArgument argument() const {
    KernelArgument bytes(0);
    bytes.value = std::as_bytes(std::span(this, 1)).first(offsetof(ElementLayout, dims) + rank * sizeof(Dim));
    return bytes;
  }

  std::int64_t count;
  std::int64_t size;
  std::int64_t step;
  std::array<Dim, max_rank> dims{};
  int rank;
};

void move_elements_on_gpu(const Call& call, const ElementMove& move) {
  const bool into_table = move.kind == ElementMove::Kind::scatter;
  const bool sifts = into_table && may_repeat(move.index, move.dim);
  const Tensor index = sifts ? sift_repeats(call, move.index, move.dim, move.size()) : move.index;
  const ElementLayout layout(move, index);
  const int threads = group_size(call.device());
  const Groups groups{ceil_div(index.numel(), threads * elements_per_thread)};
  const bool is_wide = index.dtype() == DType::i64;
  const bool is_in_order = index.is_contiguous() && move.list.is_contiguous();
  if (move.kind == ElementMove::Kind::add) {
    return element_adder.get(call.device(), call.dtype(), {threads}, {layout.rank, is_wide, is_in_order})
        .launch(groups, move.list, index, move.table, layout.argument());
  }
  const Words words(item_size(call.dtype()), {});
  element_mover
      .get(call.device(), words.dtype, {threads},
           {layout.rank, is_wide, is_in_order, sifts, words.pack, into_table})
      .launch(groups, words.of(into_table ? move.list : move.table), index,
              words.of(into_table ? move.table : move.list), layout.argument());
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

}  // namespace

void move_elements(const Call& call, const ElementMove& move) {
  if (move.index.numel() == 0) return;
  (takes_cpu_form(call.device()) ? move_elements_on_cpu : move_elements_on_gpu)(call, move);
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
  Call call(scatter_op, {x, index, src}, options);
  const int dim = call.dim(*options.dim, x.rank());
  check_index_fits(call, index, "x", x, dim);
  const Tensor list = scattered_part(call, index, src);
  const Tensor& y = output_like(call, x, options.out, {index, src});
  const ElementMove move{ElementMove::Kind::scatter, y, call.input(index), list, dim};
  if (try_staged_scatter(call, x, move)) return call.finish();
  y.copy_from(x);
  move_elements(call, move);
  return call.finish();
}

Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& src, const GatherOptions& options) {
  Call call(scatter_add_op, {x, index, src}, options);
  const int dim = call.dim(*options.dim, x.rank());
  check_index_fits(call, index, "x", x, dim);
  const Tensor list = scattered_part(call, index, src);
  const Tensor& result = output_like(call, x, options.out, {index, src});
  const Tensor& places = call.input(index);
  if (try_staged_scatter(call, x, {ElementMove::Kind::add, result, places, list, dim})) return call.finish();
  const Accumulator y(result, call.input(x));
  move_elements(call, {ElementMove::Kind::add, y.sums(), places, list, dim});
  y.round_to_result();
  return call.finish();
}

}  // namespace kernelry
