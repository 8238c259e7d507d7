// The operators that add whole slices, one for each index. They group the slices by row and then gather.
#include "ops/indexing/slice_sums.hpp"

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>

#include "ops/indexing/indices.hpp"

namespace kernelry {
namespace {

const Operator& index_add_op =
    declare(index_add,
            {.name = "index_add",
             .family = "indexing",
             .inputs = "x, index index, src",
             .help = "x with the slices of src added where index[N] names along dim. On a GPU, duplicates "
                     "add in an order that varies from run to run."},
            {{"dim", &IndexOptions::dim}});
const Operator& embedding_backward_op =
    declare(embedding_backward,
            {.name = "embedding_backward",
             .family = "indexing",
             .inputs = "g, index index",
             .results = "dw",
             .help = "The dense gradient of embedding. On a GPU, duplicates add in an order that varies from "
                     "run to run."},
            {{"num_embeddings", &EmbeddingBackwardOptions::num_embeddings}});

constexpr std::int64_t tree_fan = 64;

KernelTemplate::Description grouping_step(const char* name) {
  return {.module = "indexing",
          .operation = name,
          .file = "ops/indexing/grouping.kr",
          .entry_point = name,
          .dtypes = {DType::u32},
          .constants = {{"WIDE_INDICES", 1}}};
}

KernelTemplate::Description summing_step(const char* name) {
  return {.module = "indexing",
          .operation = name,
          .file = "ops/indexing/slice_sums.kr",
          .entry_point = name,
          .dtypes = floats.list(),
          .defines = {{"FAN", std::to_string(tree_fan)}},
          .constants = {{"PACK", 2}, {"WIDE_INDICES", 1}}};
}

const KernelTemplate count_rows(grouping_step("count_rows"));
const KernelTemplate allot_slots(grouping_step("allot_slots"));
const KernelTemplate fill_slots(grouping_step("fill_slots"));
const KernelTemplate sum_nodes(summing_step("sum_nodes"));
const KernelTemplate sum_rows(summing_step("sum_rows"));

/// Each row has `counts` of the `places` in the index, from its entry in `starts`.
struct RowGroups {
  Tensor counts;
  Tensor starts;
  Tensor places;
};

RowGroups group_by_row(const Tensor& index, std::int64_t rows) {
  const Device device = index.device();
  const std::int64_t count = index.numel();
  const auto kernel = [&](const KernelTemplate& step) -> const Kernel& {
    return step.get(device, DType::u32, {group_size(device)}, {index.dtype() == DType::i64});
  };
  RowGroups groups{full({.shape = rows + 1, .value = 0, .dtype = DType::u32, .device = device}),
                   Tensor::empty({rows}, DType::u32, device), Tensor::empty({count}, DType::u32, device)};
  const Tensor ranks = Tensor::empty({count}, DType::u32, device);
  kernel(count_rows).launch(Items{count}, index, groups.counts, ranks, count, rows);
  kernel(allot_slots).launch(Items{rows}, groups.counts, groups.starts, rows);
  kernel(fill_slots).launch(Items{count}, index, groups.starts, ranks, groups.places, count, rows);
  return groups;
}

void sum_slices_on_gpu(const Call& call, const SliceSum& sum) {
  const auto [outer, rows, inner] = sum.rows;
  const std::int64_t count = sum.index.numel();
  const RowGroups groups = group_by_row(sum.index, rows);
  if (sum.y.numel() == 0) return;

  const Device device = call.device();
  const Tensor& x = sum.x ? sum.x : sum.y;
  const auto item = static_cast<std::int64_t>(item_size(call.dtype()));
  const std::int64_t pack = Words(inner * item, {x, sum.src, sum.y}).unit / item;
  std::int64_t nodes = 0;
  for (std::int64_t level = count / tree_fan; level > 0; level /= tree_fan) nodes += level;
  const Tensor tree = Tensor::empty({outer, nodes, inner}, widened(call.dtype()), device);
  const std::array sizes{outer, rows, count, inner / pack, nodes};

  for (std::int64_t span = tree_fan, below = 0, first = 0; span <= count; span *= tree_fan) {
    sum_nodes.get(device, call.dtype(), {group_size(device)}, {pack, sum.index.dtype() == DType::i64})
        .launch(Items{outer * (count / span) * inner / pack}, sum.src, sum.index, groups.counts,
                groups.places, tree, sizes, std::array{below, first, count / span, span});
    below = first;
    first += count / span;
  }
  sum_rows.get(device, call.dtype(), {group_size(device)}, {pack})
      .launch(Items{sum.y.numel() / pack}, sum.src, groups.counts, groups.starts, groups.places, tree, x,
              sum.y, sizes, static_cast<bool>(sum.x));
}

const auto sum_variants = cpu_and_portable("slice sums", sum_slices_on_cpu, sum_slices_on_gpu);

void sum_slices(const Call& call, const SliceSum& sum) {
  call.check(sum.index.numel() <= UINT32_MAX, "index has shape {}, and must have under 2^32 elements",
             sum.index.shape());
  sum_variants.run({call.device()}, call, sum);
}

}  // namespace

Tensor index_add(const Tensor& x, const Tensor& index, const Tensor& src, const IndexOptions& options) {
  Call call(index_add_op, {x, index, src}, options);
  const int dim = call.dim(options.dim, x.rank());
  call.check_shape(src, shape_of_slices(call, x, index, dim));
  const Tensor& y = output_like(call, x, options.out, {index, src}, Writes::contiguous);
  sum_slices(call, {call.contiguous(x), call.contiguous(index), call.contiguous(src), y, {x.shape(), dim}});
  return call.finish();
}

Tensor embedding_backward(const Tensor& g, const Tensor& index, const EmbeddingBackwardOptions& options) {
  Call call(embedding_backward_op, {g, index}, options);
  const std::int64_t rows = *options.num_embeddings;
  call.check(rows >= 0, "num_embeddings is {}, and must be 0 or more", rows);
  call.check(g.rank() == index.rank() + 1 &&
                 std::equal(index.shape().begin(), index.shape().end(), g.shape().begin()),
             "g has shape {}, and must have the index's shape {} and one more dim", g.shape(), index.shape());
  const Tensor& dw = call.output(options.out, {rows, g.size(-1)}, g.dtype(), Writes::contiguous);
  sum_slices(call, {Tensor(), call.contiguous(index), call.contiguous(g), dw, {dw.shape(), 0}});
  return call.finish();
}

}  // namespace kernelry
