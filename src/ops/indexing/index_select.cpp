#include <algorithm>
#include <cstring>

#include <kernelry/ops/indexing.hpp>

#include "backends/cpu/parallel.hpp"
#include "core/arithmetic.hpp"
#include "ops/declaration.hpp"
#include "ops/engines/host_blocks.hpp"
#include "ops/engines/operand_kernel.hpp"
#include "runtime/views.hpp"

namespace kernelry {
namespace {

const Operator& index_select_op = declare(index_select,
                                          {.name = "index_select",
                                           .family = "indexing",
                                           .inputs = "x, index index",
                                           .dtypes = any_dtype,
                                           .help = "The slices of x along dim that index[N] names."},
                                          {{"dim", &IndexOptions::dim}});

const BuiltinKernel select_slices({.module = "indexing",
                                   .operation = "index_select",
                                   .file = "ops/indexing/index_select.kr",
                                   .dtypes = {DType::u8, DType::u32},
                                   .constants = {{"PACK", 4}, {"WIDE_INDICES", 1}}});

/// A packed x is `outer` runs of `size` slices, and y is as many runs of `count`.
struct Slices {
  std::int64_t outer = 1;
  std::int64_t size = 1;
  std::int64_t count = 1;
  std::int64_t bytes = 1;
};

void select_on_cpu(const Call& call, const Slices& slices, const Tensor& x, const Tensor& index,
                   const Tensor& y) {
  std::vector<std::int64_t> chosen(slices.count);
  read_block({index, 0, 1, slices.count, 0, index.strides()[0]}, chosen.data(), 0);
  for (const std::int64_t i : chosen) call.check_index(i, slices.size);
  const auto* from = static_cast<const std::byte*>(x.host_data());
  auto* to = static_cast<std::byte*>(y.host_data());
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t slice = begin; slice < end; ++slice) {
      const std::int64_t source = slice / slices.count * slices.size + chosen[slice % slices.count];
      std::memcpy(to + slice * slices.bytes, from + source * slices.bytes, slices.bytes);
    }
  };
  cpu::parallel_for(slices.outer * slices.count, ceil_div(8 * elements_per_task, slices.bytes + 32),
                    std::cref(copy));
}

void select_on_gpu(const Call& call, const Slices& slices, const Tensor& x, const Tensor& index,
                   const Tensor& y) {
  const auto unit = static_cast<std::int64_t>(
      std::min<std::size_t>({16, address_alignment(x), address_alignment(y),
                             static_cast<std::size_t>(slices.bytes & -slices.bytes)}));
  const DType word = unit >= 4 ? DType::u32 : DType::u8;
  const auto word_size = static_cast<std::int64_t>(item_size(word));
  const auto words = [&](const Tensor& tensor, std::int64_t count) {
    return reinterpret(tensor, word, {slices.outer * count * slices.bytes / word_size}, {1});
  };
  const std::int64_t packs = slices.bytes / unit;
  const std::int64_t total = slices.outer * slices.count * packs;
  select_slices
      .get(call.device(), word, {group_size(call.device())}, {unit / word_size, index.dtype() == DType::i64})
      .launch(Items{total}, words(x, slices.size), index, words(y, slices.count), index.strides()[0],
              slices.size, slices.count, packs, total);
}

}  // namespace

Tensor index_select(const Tensor& x, const Tensor& index, const IndexOptions& options) {
  Call call(index_select_op, {x, index});
  call.check(index.rank() <= 1, "index has shape {}, and must have one dim", index.shape());
  call.check(x.rank() > 0 || index.numel() == 1, "x is a scalar, so index must have one element");
  const int dim = call.dim(options.dim, x.rank());
  Shape shape = x.shape();
  Slices slices{.count = index.numel(), .bytes = static_cast<std::int64_t>(item_size(x.dtype()))};
  for (int d = 0; d < x.rank(); ++d)
    (d < dim ? slices.outer : d == dim ? slices.size : slices.bytes) *= shape[d];
  if (x.rank() > 0) shape[dim] = slices.count;

  const Tensor& y = call.output(options.out, shape, x.dtype(), Writes::packed);
  if (y.numel() > 0) {
    (call.device().is_cpu() ? select_on_cpu : select_on_gpu)(call, slices, call.packed(x),
                                                             call.input(index).reshape({slices.count}), y);
  }
  return call.finish();
}

}  // namespace kernelry
