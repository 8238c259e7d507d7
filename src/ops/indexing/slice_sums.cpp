// The operators that add whole slices, one for each index. They group the slices by row and then gather.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/words.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/indexing.hpp>
#include <kernelry/ops/sorting.hpp>

#include "ops/indexing/indices.hpp"

namespace kernelry {
namespace {

const Operator& index_add_op =
    declare(index_add,
            {.name = "index_add",
             .family = "indexing",
             .inputs = "x, index index, src",
             .help = "x with the slices of src added where index[N] names along dim."},
            {{"dim", &IndexOptions::dim}});
const Operator& embedding_backward_op =
    declare(embedding_backward,
            {.name = "embedding_backward",
             .family = "indexing",
             .inputs = "g, index index",
             .results = "dw",
             .help = "The dense gradient of embedding."},
            {{"num_embeddings", &EmbeddingBackwardOptions::num_embeddings}});

constexpr std::int64_t tree_fan = 64;

KernelTemplate::Description grouping_step(const char* name,
                                          std::vector<DType> keys = {DType::u8, DType::u16, DType::u32,
                                                                     DType::u64}) {
  return {.module = "indexing",
          .operation = name,
          .file = "ops/indexing/grouping.kr",
          .entry_point = name,
          .dtypes = std::move(keys),
          .constants = {{"WIDE_INDICES", 1}, {"SIFTED", 0}}};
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

const KernelTemplate make_keys(grouping_step("make_keys"));
const KernelTemplate find_starts(grouping_step("find_starts"));
const KernelTemplate group_in_order(grouping_step("group_in_order", {DType::u32}));
const KernelTemplate sum_nodes(summing_step("sum_nodes"));
const KernelTemplate sum_rows(summing_step("sum_rows"));

/// As grouping.kr describes.
struct RowGroups {
  Tensor starts;
  Tensor places;
};

void group_by_sorting(const Tensor& index, bool is_sifted, const RowGroups& groups) {
  const Device device = index.device();
  const std::int64_t count = index.numel();
  const std::int64_t rows = groups.starts.numel() - 1;
  const DType dtype = rows <= UINT8_MAX    ? DType::u8
                      : rows <= UINT16_MAX ? DType::u16
                      : rows <= UINT32_MAX ? DType::u32
                                           : DType::u64;
  const Tensor keys = Tensor::empty({count}, dtype, device);
  make_keys.get(device, dtype, {group_size(device)}, {index.dtype() == DType::i64, is_sifted})
      .launch(Items{count}, index, keys, count, rows);
  const Tensor sorted = sort(keys, {.out = {.indices = groups.places}}).values;
  find_starts.get(device, dtype, {group_size(device)})
      .launch(Items{rows + 1}, sorted, groups.starts, count, rows);
}

void group_in_one_thread(const Tensor& index, bool is_sifted, const RowGroups& groups) {
  group_in_order.get(index.device(), DType::u32, {1}, {index.dtype() == DType::i64, is_sifted})
      .launch(Groups{1}, index, groups.starts, groups.places, index.numel(), groups.starts.numel() - 1);
}

const auto grouping_variants = cpu_kernel_and_portable("grouping", group_in_one_thread, group_by_sorting);

}  // namespace

void sum_slices(const Call& call, const Tensor& x, const Tensor& index, const Tensor& src, const Tensor& y,
                int dim, bool is_sifted) {
  const Device device = call.device();
  const auto [outer, rows, inner] = AroundDim(y.shape(), dim);
  const std::int64_t count = index.numel();
  call.check(count <= UINT32_MAX, "index has shape {}, and must have under 2^32 elements", index.shape());
  const RowGroups groups{Tensor::empty({rows + 1}, DType::u32, device),
                         Tensor::empty({count}, DType::i64, device)};
  grouping_variants.run({device}, index, is_sifted, groups);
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
        .launch(each.groups, src, index, groups.starts, groups.places, tree, each.places, sizes,
                std::array{below, first, count / span, span});
    below = first;
    first += count / span;
  }
  const PlaceLaunch each(device, outer * rows, packs);
  sum_rows.get(device, call.dtype(), each.group, {pack, true, bool(x)})
      .launch(each.groups, src, groups.starts, groups.places, tree, x, y, each.places, sizes);
}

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
