#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/words.hpp>

#include "ops/indexing/elements.hpp"

namespace kernelry {
namespace {

const KernelTemplate staged_scatter({.module = "indexing",
                                     .operation = "staged_scatter",
                                     .file = "ops/indexing/staged_scatter.kr",
                                     .dtypes = {DType::u8, DType::u16, DType::u32, DType::f16, DType::bf16,
                                                DType::f32},
                                     .constants = {{"CAPACITY", 2048}, {"WIDE_INDICES", 1}}});

#include "ops/indexing/staged_scatter_plan.kr"

std::int64_t capacity_for(std::int64_t block, const ElementMove& move) {
  const std::int64_t usual = move.adds() ? 2048 : 4096;
  return block <= usual ? usual : 2 * usual;
}

}  // namespace

Fit fits_staging(Call& call, const Tensor& x, const ElementMove& move) {
  const AroundDim table(x.shape(), move.dim);
  const AroundDim list(move.index.shape(), move.dim);
  const std::int64_t block = table.length * table.inner;
  const std::int64_t room =
      static_cast<std::int64_t>(call.device().properties().shared_memory) / (move.adds() ? 12 : 4);
  const bool is_contiguous = x.is_contiguous() && move.table.is_contiguous() && move.index.is_contiguous() &&
                             move.list.is_contiguous();
  // A long list would leave the work to a few groups.
  return fit_if(is_contiguous && item_size(x.dtype()) <= 4 && block > 0 &&
                block <= capacity_for(block, move) && capacity_for(block, move) <= room &&
                move.index.numel() > 0 && list.outer == table.outer && list.inner == table.inner &&
                list.length <= 4 * table.length);
}

void scatter_staged(Call& call, const Tensor& x, const ElementMove& move) {
  const Device device = call.device();
  const AroundDim table(x.shape(), move.dim);
  const AroundDim list(move.index.shape(), move.dim);
  const std::int64_t block = table.length * table.inner;
  const std::int64_t capacity = capacity_for(block, move);
  const ScatterBlocks blocks{table.outer, capacity / block, table.length, table.inner,
                             list.length * list.inner};
  const bool adds = move.kind == ElementMove::Kind::add;
  const Words words(item_size(x.dtype()), {});
  const auto moved = [&](const Tensor& tensor) { return adds ? tensor : words.of(tensor); };
  // Adding takes so much shared memory that few groups share a compute unit.
  const auto threads = static_cast<int>(capacity / (move.adds() ? 8 : 16));
  staged_scatter
      .get(device, adds ? x.dtype() : words.dtype, {group_size(device, threads)},
           {capacity, move.index.dtype() == DType::i64})
      .launch(Groups{ceil_div(blocks.count, blocks.a_group)}, moved(call.input(x)), move.index,
              moved(move.list), moved(move.table), blocks);
}

}  // namespace kernelry
