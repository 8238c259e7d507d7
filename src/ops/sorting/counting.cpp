// The operators that count equal values.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/ops.hpp>

#include "ops/sorting/order.hpp"

namespace kernelry {
namespace {

const Operator& unique_op =
    declare(unique, {.name = "unique",
                     .family = "sorting",
                     .inputs = "x",
                     .results = "values, indices, inverse, counts",
                     .dtypes = ordered_dtypes | complexes,
                     .help = "The distinct values in order, their first places in the flat x, each element's "
                             "place among them, and their counts. Each NaN is distinct."});
const Operator& bincount_op =
    declare(bincount,
            {.name = "bincount",
             .family = "sorting",
             .inputs = "index x, weights?",
             .help = "How often each number from 0 on is in x[N], as i64, or the sums of their weights."},
            {{"minlength", &BincountOptions::minlength}});
const KernelTemplate bincount_kernel({.module = "sorting",
                                      .operation = "bincount",
                                      .file = "ops/sorting/bincount.kr",
                                      .dtypes = {DType::i32, DType::i64}});

/// Complex values go by their real parts first.
SortResult sort_any(const Tensor& x) {
  if (!is_complex(x.dtype())) return sort(x);
  const Tensor by_imaginary = argsort(imag(x));
  const Tensor order = index_select(by_imaginary, argsort(index_select(real(x), by_imaginary)));
  return {index_select(x, order), order};
}

}  // namespace

UniqueResult unique(const Tensor& x, const UniqueOptions& options) {
  Call call(unique_op, {x}, options);
  const std::int64_t length = x.numel();
  const auto [sorted, order] = sort_any(call.input(x).reshape({length}));
  // Each run of equal values starts at an edge, and the last ends at one.
  const Tensor is_edge =
      full({.shape = length + 1, .value = 1, .dtype = DType::boolean, .device = call.device()});
  ne(sorted.slice(0, 1, length), sorted.slice(0, 0, -1), {.out = is_edge.slice(0, 1, length)});
  const Tensor edges = nonzero(is_edge).select(1, 0), starts = edges.slice(0, 0, -1);

  index_select(sorted, starts, {.out = call.output(options.out.values, starts.shape(), x.dtype())});
  index_select(order, starts, {.out = call.output(options.out.indices, starts.shape(), DType::i64)});
  const Tensor inverse =
      call.output(options.out.inverse, x.shape(), DType::i64, Writes::contiguous).reshape({length});
  index_copy(inverse, order, sub_scalar(cumsum(is_edge.slice(0, 0, length)), {.value = 1}), {.out = inverse});
  sub(edges.slice(0, 1, length + 1), starts,
      {.out = call.output(options.out.counts, starts.shape(), DType::i64)});
  return call.finish<UniqueResult>();
}

Tensor bincount(const Tensor& x, const Tensor& weights, const BincountOptions& options) {
  Call call(bincount_op, {x, weights}, options);
  call.check(x.rank() == 1 && x.numel() <= UINT32_MAX, "x has shape {}, and must be a vector of under 2^32",
             x.shape());
  call.check_shape(weights, x.shape());
  call.check_not_negative("minlength", static_cast<double>(options.minlength));
  const auto read = [](const Tensor& number) { return cast(number, {DType::i64}).item<std::int64_t>(); };
  std::int64_t bins = options.minlength;
  if (x.numel() > 0) {
    const std::int64_t least = read(amin(x));
    call.check(least >= 0, "x has {}, and must have nothing below 0", least);
    bins = std::max(bins, std::min<std::int64_t>(read(amax(x)), INT64_MAX - 1) + 1);
  }
  const Tensor& y = call.output(options.out, {bins}, weights ? weights.dtype() : DType::i64);
  const Tensor sums = full(
      {.shape = bins, .value = 0, .dtype = weights ? weights.dtype() : DType::u32, .device = call.device()});
  if (weights) {
    index_add(sums, call.input(x), call.input(weights), {.out = y});
  } else {
    if (x.numel() > 0)
      bincount_kernel.get(call.device(), x.dtype(), {group_size(call.device())})
          .launch(Items{x.numel()}, x, sums, x.numel());
    cast(sums, {DType::i64, y});
  }
  return call.finish();
}

}  // namespace kernelry
