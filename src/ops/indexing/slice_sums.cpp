// The operators that add whole slices, one for each index. They group the slices by row and then gather.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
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
          .constants = {{"PACK", 2}, {"WIDE_INDICES", 1}, KernelTemplate::presence_of("x")}};
}

const KernelTemplate count_rows(grouping_step("count_rows"));
const KernelTemplate allot_slots(grouping_step("allot_slots"));
const KernelTemplate fill_slots(grouping_step("fill_slots"));
const KernelTemplate group_in_order(grouping_step("group_in_order"));
const KernelTemplate sum_nodes(summing_step("sum_nodes"));
const KernelTemplate sum_rows(summing_step("sum_rows"));

/// Each row has `counts` of the `places` in the index, from its entry in `starts`.
struct RowGroups {
  Tensor counts;
  Tensor starts;
  Tensor places;
};

void group_together(const Tensor& index, const RowGroups& groups) {
  const Device device = index.device();
  const std::int64_t count = index.numel();
  const std::int64_t rows = groups.starts.numel();
  const auto kernel = [&](const KernelTemplate& step) -> const Kernel& {
    return step.get(device, DType::u32, {group_size(device)}, {index.dtype() == DType::i64});
  };
  const Tensor ranks = Tensor::empty({count}, DType::u32, device);
  full({.shape = rows + 1, .value = 0, .dtype = DType::u32, .out = groups.counts});
  kernel(count_rows).launch(Items{count}, index, groups.counts, ranks, count, rows);
  kernel(allot_slots).launch(Items{rows}, groups.counts, groups.starts, rows);
  kernel(fill_slots).launch(Items{count}, index, groups.starts, ranks, groups.places, count, rows);
}

void group_in_one_thread(const Tensor& index, const RowGroups& groups) {
  group_in_order.get(index.device(), DType::u32, {1}, {index.dtype() == DType::i64})
      .launch(Groups{1}, index, groups.counts, groups.starts, groups.places, index.numel(),
              groups.starts.numel());
}

const auto grouping_variants = cpu_kernel_and_portable("grouping", group_in_one_thread, group_together);

/// y is x, or zeros if that is absent, plus each slice of src at the row that the index names. All is
/// contiguous, and x may be y.
void sum_slices(const Call& call, const Tensor& x, const Tensor& index, const Tensor& src, const Tensor& y,
                int dim) {
  const Device device = call.device();
  const auto [outer, rows, inner] = AroundDim(y.shape(), dim);
  const std::int64_t count = index.numel();
  call.check(count <= UINT32_MAX, "index has shape {}, and must have under 2^32 elements", index.shape());
  const auto numbers = [&](std::int64_t length) { return Tensor::empty({length}, DType::u32, device); };
  const RowGroups groups{numbers(rows + 1), numbers(rows), numbers(count)};
  grouping_variants.run({device}, index, groups);
  if (y.numel() == 0) return;

  const auto item = static_cast<std::int64_t>(item_size(call.dtype()));
  const std::int64_t pack = device.is_cpu() ? 1 : Words(inner * item, {x ? x : y, src, y}).unit / item;
  const std::int64_t packs = inner / pack;
  std::int64_t nodes = 0;
  for (std::int64_t level = count / tree_fan; level > 0; level /= tree_fan) nodes += level;
  const Tensor tree = Tensor::empty({outer, nodes, inner}, widened(call.dtype()), device);
  const std::array sizes{rows, count, packs, nodes};

  for (std::int64_t span = tree_fan, below = 0, first = 0; span <= count; span *= tree_fan) {
    const PlaceLaunch each(device, outer * (count / span), packs);
    sum_nodes.get(device, call.dtype(), each.group, {pack, index.dtype() == DType::i64})
        .launch(each.groups, src, index, groups.counts, groups.places, tree, each.places, sizes,
                std::array{below, first, count / span, span});
    below = first;
    first += count / span;
  }
  const PlaceLaunch each(device, outer * rows, packs);
  sum_rows.get(device, call.dtype(), each.group, {pack, true, bool(x)})
      .launch(each.groups, src, groups.counts, groups.starts, groups.places, tree, x, y, each.places, sizes);
}

}  // namespace

Tensor index_add(const Tensor& x, const Tensor& index, const Tensor& src, const IndexOptions& options) {
  Call call(index_add_op, {x, index, src}, options);
  const int dim = call.dim(options.dim, x.rank());
  call.check_shape(src, shape_of_slices(call, x, index, dim));
  const Tensor& y = output_like(call, x, options.out, {index, src}, Writes::contiguous);
  sum_slices(call, call.contiguous(x), call.contiguous(index), call.contiguous(src), y, dim);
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
  sum_slices(call, Tensor(), call.contiguous(index), call.contiguous(g), dw, 0);
  return call.finish();
}

}  // namespace kernelry
