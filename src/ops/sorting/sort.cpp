#include <kernelry/ops/sorting.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/sorting/order.hpp"

namespace kernelry {
namespace {

const Operator& sort_op = declare(sort,
                                  {.name = "sort",
                                   .family = "sorting",
                                   .inputs = "x",
                                   .results = "values, indices",
                                   .dtypes = ordered_dtypes,
                                   .help = "x in order along dim, and the i64 places that its values had. "
                                           "Equal values keep their order, and a NaN is the greatest."},
                                  {{"dim", &SortOptions::dim}, {"descending", &SortOptions::descending}});
const Operator& argsort_op =
    declare(argsort,
            {.name = "argsort",
             .family = "sorting",
             .inputs = "x",
             .results = "indices",
             .dtypes = ordered_dtypes,
             .help = "The indices that sort gives."},
            {{"dim", &ArgsortOptions::dim}, {"descending", &ArgsortOptions::descending}});
const Operator& searchsorted_op = declare(searchsorted,
                                          {.name = "searchsorted",
                                           .family = "sorting",
                                           .inputs = "promoted sorted, promoted values",
                                           .dtypes = ordered_dtypes,
                                           .help = "Where each value would go in a sorted vector, or in its "
                                                   "own row of sorted: before its equals, or after them."},
                                          {{"right", &SearchOptions::right}});

KernelTemplate order_kernel(const char* operation, const char* variant, const char* file,
                            const char* entry_point, std::vector<KernelTemplate::Constant> constants = {}) {
  return KernelTemplate({.module = "sorting",
                         .operation = operation,
                         .variant = variant,
                         .file = file,
                         .entry_point = entry_point,
                         .dtypes = order_words.list(),
                         .workgroup_size = {8},
                         .constants = std::move(constants)});
}

const KernelTemplate count_kernel =
    order_kernel("sort", "count", "ops/sorting/radix.kr", "count_digits",
                 {{"ITEMS", 4}, {"PLACE", static_cast<int>(DType::u32), true}});
const KernelTemplate scatter_kernel =
    order_kernel("sort", "scatter", "ops/sorting/radix.kr", "scatter_digits",
                 {{"ITEMS", 4},
                  {"PLACE", static_cast<int>(DType::u32), true},
                  KernelTemplate::presence_of("places"),
                  KernelTemplate::presence_of("ends")});
const KernelTemplate short_kernel = order_kernel("sort", "", "ops/sorting/short_rows.kr", "sort_short_rows");
const KernelTemplate search_kernel =
    order_kernel("searchsorted", "", "ops/sorting/search.kr", "searchsorted");

/// Of contiguous matrices, whose values are words.
struct RowSort {
  void by_counting() const {
    const PlaceLaunch each(x.device(), x.size(0), x.size(1));
    short_kernel.get(x.device(), x.dtype(), each.group)
        .launch(each.groups, x, y, indices, order, each.places);
  }

  void by_digits() const {
    const Device device = x.device();
    const DeviceProperties& properties = device.properties();
    const std::size_t item = item_size(x.dtype());
    const std::int64_t rows = x.size(0), length = x.size(1);
    // Each subgroup has a count of every digit in shared memory.
    const int threads = device.is_cpu()
                            ? 1
                            : group_size(device, std::min(8 * std::max<int>(properties.subgroup_size, 1),
                                                          length > 1024 ? 256 : 128));
    const std::int64_t room =
        (static_cast<std::int64_t>(properties.shared_memory) - 12 * 1024) / (item == 8 ? 12 : 8) / threads;
    const auto items = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(room, 1,
                                                               device.is_cpu() ? 4096
                                                               : length > 1024 ? 16
                                                                               : 8)));
    const Groups tiles{ceil_div(length, threads * items), rows};
    const bool has_tiles = length > threads * items;
    const std::int64_t passes = has_tiles ? static_cast<std::int64_t>(item) : 1;

    Tensor values = x, places;
    for (std::int64_t pass = 0; pass < passes; ++pass) {
      const struct {
        Order order;
        std::int64_t length, shift;
      } plan{order, length, pass * DIGIT_BITS};
      Tensor ends;
      if (has_tiles) {
        const Tensor counts =
            Tensor::empty({rows, ceil_div(length, threads * items), DIGITS}, DType::u32, device);
        count_kernel.get(device, x.dtype(), {threads}, {items}).launch(tiles, values, counts, plan);
        ends = cumsum(counts, {.dim = 1});
      }
      const bool is_last = pass == passes - 1;
      const Tensor next_values = is_last ? y : Tensor::empty(x.shape(), x.dtype(), device);
      const Tensor next_places = is_last ? indices : Tensor::empty(x.shape(), DType::u32, device);
      scatter_kernel
          .get(device, x.dtype(), {threads},
               {items, static_cast<int>(next_places.dtype()), bool(places), has_tiles})
          .launch(tiles, values, places, ends, next_values, next_places, plan);
      values = next_values, places = next_places;
    }
  }

  Order order;
  Tensor x;
  Tensor y;
  Tensor indices;
};

const Variants<const RowSort&> sort_variants(
    "sort", {{"counting", VariantKind::portable, &RowSort::by_counting,
              [](const RowSort& it) {
                return fit_if(it.x.size(1) <= 1024,
                              it.x.size(1) <= 32 * static_cast<std::int64_t>(item_size(it.x.dtype())));
              }},
             {"radix", VariantKind::portable, &RowSort::by_digits}});

/// Any byte but 0 is true, so bools are made alike first.
Tensor comparable(const Tensor& x, DType dtype) {
  return as_words((dtype == DType::boolean ? cast(x, {DType::u8})
                   : x.dtype() == dtype    ? x
                                           : cast(x, {dtype}))
                      .contiguous());
}

void sort_along(Call& call, const Tensor& x, int dim, bool descending, const Tensor& values,
                const Tensor& indices) {
  if (x.numel() == 0) return;
  const auto turned = [&](const Tensor& each) { return swapped(each, dim, x.rank() - 1); };
  const std::int64_t length = AroundDim(x.shape(), dim).length;
  call.check(length <= UINT32_MAX, "x has shape {}, and dim {} must be below 2^32", x.shape(), dim);
  const Tensor rows = comparable(turned(call.input(x)), x.dtype()).reshape({-1, length});
  write_contiguous(turned(indices), [&](const Tensor& places) {
    const auto run = [&](const Tensor& sorted) {
      sort_variants.run({call.device(), x.dtype(), rows.shape()},
                        {order_of(x.dtype(), descending), rows, as_words(sorted).reshape(rows.shape()),
                         places.reshape(rows.shape())});
    };
    values ? write_contiguous(turned(values), run)
           : run(Tensor::empty(rows.shape(), rows.dtype(), call.device()));
  });
}

}  // namespace

SortResult sort(const Tensor& x, const SortOptions& options) {
  Call call(sort_op, {x}, options);
  const int dim = call.dim(options.dim, x.rank());
  const Tensor& values = call.output(options.out.values, x.shape(), x.dtype());
  sort_along(call, x, dim, options.descending, values,
             call.output(options.out.indices, x.shape(), DType::i64));
  return call.finish<SortResult>();
}

Tensor argsort(const Tensor& x, const ArgsortOptions& options) {
  Call call(argsort_op, {x}, options);
  const int dim = call.dim(options.dim, x.rank());
  sort_along(call, x, dim, options.descending, {}, call.output(options.out, x.shape(), DType::i64));
  return call.finish();
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, const SearchOptions& options) {
  Call call(searchsorted_op, {sorted, values}, options);
  call.check_least_rank("sorted", sorted.shape(), 1);
  const int last = sorted.rank() - 1;
  call.check(last == 0 || (values.rank() == sorted.rank() &&
                           with_size(values.shape(), last, 0) == with_size(sorted.shape(), last, 0)),
             "sorted has shape {} and values has {}, and they may differ only in the last dim",
             sorted.shape(), values.shape());
  const Tensor& y = call.output(options.out, values.shape(), DType::i64, Writes::contiguous);
  if (y.numel() == 0) return call.finish();
  const std::int64_t width = last == 0 ? y.numel() : y.size(last);
  const Tensor table = comparable(call.input(sorted), call.dtype());
  const PlaceLaunch each(call.device(), y.numel() / width, width);
  search_kernel.get(call.device(), table.dtype(), each.group)
      .launch(each.groups, table, comparable(call.input(values), call.dtype()), y, order_of(call.dtype()),
              each.places, sorted.size(last), options.right);
  return call.finish();
}

}  // namespace kernelry
