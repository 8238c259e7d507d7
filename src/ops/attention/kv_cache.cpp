#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/ops/attention.hpp>
#include <kernelry/ops/elementwise.hpp>

#include "ops/attention/heads.hpp"

namespace kernelry {
namespace {

const Operator& write_kv_cache_op = declare(
    write_kv_cache, {.name = "write_kv_cache",
                     .family = "attention",
                     .inputs = "inout k_pages, inout v_pages, k, v, index page_table, index lengths",
                     .results = "k_pages",
                     .dtypes = attention_dtypes,
                     .help = "Makes k and v the last keys and values of each sequence in a paged cache."});

const KernelTemplate write_kernel({.module = "attention",
                                   .operation = "write_kv_cache",
                                   .file = "ops/attention/kv_cache.kr",
                                   .dtypes = attention_dtypes.list(),
                                   .constants = {{"INDEX", static_cast<int>(DType::i64), true}}});

}  // namespace

PageTable::PageTable(Call& call, const Tensor& k_pages, const Tensor& v_pages, const Tensor& page_table,
                     const Tensor& given_lengths, std::int64_t batch) {
  call.check(k_pages.rank() == 4 && v_pages.rank() == 4 && k_pages.size(2) > 0,
             "k_pages and v_pages have shapes {} and {}, and must be [pages, heads, page size, dim], with "
             "room in a page",
             k_pages.shape(), v_pages.shape());
  call.check_shape(v_pages, with_size(k_pages.shape(), 3, v_pages.size(3)));
  call.check(page_table.rank() == 2 && page_table.size(0) == batch,
             "page_table has shape {}, and must have a row for each of {} sequences", page_table.shape(),
             batch);
  call.check_shape(given_lengths, {batch});
  call.scaled(page_table.size(1), k_pages.size(2));
  const auto prepared = [&](const Tensor& index) {
    return page_table.dtype() == given_lengths.dtype() ? call.contiguous(index)
                                                       : cast(call.contiguous(index), {DType::i64});
  };
  table = prepared(page_table);
  lengths = prepared(given_lengths);
  paging = {k_pages.size(2), k_pages.size(0), page_table.size(1)};
}

Tensor write_kv_cache(const Tensor& k_pages, const Tensor& v_pages, const Tensor& k, const Tensor& v,
                      const Tensor& page_table, const Tensor& lengths, const KvCacheOptions& options) {
  Call call(write_kv_cache_op, {k_pages, v_pages, k, v, page_table, lengths}, options);
  check_heads(call, "k", k);
  const PageTable pages(call, k_pages, v_pages, page_table, lengths, k.size(0));
  call.check_shape(k, {k.size(0), k_pages.size(1), k.size(2), k_pages.size(3)});
  call.check_shape(v, with_size(k.shape(), 3, v_pages.size(3)));
  const Tensor& keys = call.updated(k_pages);
  const Tensor& values = call.updated(v_pages);
  const std::int64_t rows = k.size(0) * k.size(1) * k.size(2), width = std::max(k.size(3), v.size(3));
  if (rows == 0 || width == 0) return call.finish();
  const PlaceLaunch each(call.device(), rows, width);
  write_kernel.get(call.device(), call.dtype(), each.group, {static_cast<int>(pages.table.dtype())})
      .launch(each.groups, keys, strides_of(keys), values, strides_of(values), k, strides_of(k), v,
              strides_of(v), pages.table, pages.lengths, pages.paging, each.places, Divisor(k.size(1)),
              Divisor(k.size(2)), k.size(3), v.size(3),
              std::array{keys.strides()[3], k.strides()[3], values.strides()[3], v.strides()[3]});
  return call.finish();
}

}  // namespace kernelry
