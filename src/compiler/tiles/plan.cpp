#include "compiler/tiles/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/jit/processor.hpp"

namespace kernelry::dialect {

using enum MatrixUnit::Kind;

namespace {

/// The most lanes that a CPU's vector has.
constexpr std::int64_t cpu_lanes = 16;

/// The vectors across the block of sums that a CPU keeps in its registers.
std::int64_t cpu_block_columns() { return jit::Processor::of(vector_level()).registers / 8; }

}  // namespace

TilePlan::TilePlan(const Target& target, const KernelSource& source)
    : target_(target), threads_(source.workgroup_size.product()) {
  if (const auto given = source.defines.find("KR_TENSOR_CORES"); given != source.defines.end())
    allowed_ = given->second;
  // A CPU's threads are the lanes of its vectors, so neighbours take neighbouring columns.
  fragment_ = target.language == Language::portable ? MatrixShape{1, 1, 1} : MatrixShape{4, 4, 1};
}

bool TilePlan::fits_wgmma(const TileProduct& product) const {
  const std::size_t size = item_size(product.dtype);
  return threads_ % 128 == 0 && product.m % (threads_ / 2) == 0 && product.n <= 256 &&
         (size == 2 || (size < 8 && product.runs_along_k));
}

void TilePlan::choose_unit(const TileUse& use) {
  const MatrixUnit& offered = target_.matrix_unit;
  if (use.products.empty() || allowed_ == "0" || threads_ % target_.subgroup_size != 0) return;
  operand = use.products.front().dtype;
  const auto fits = [&](const TileProduct& product) {
    const MatrixShape shape = offered[product.dtype];
    return shape && product.k % shape.k == 0 && (product.dtype != DType::f32 || product.allows_tf32) &&
           (offered.kind != cooperative || product.dtype == operand);
  };
  if (!std::ranges::all_of(use.products, fits)) return;
  unit = offered.kind;
  fragment_ = offered[operand];
  const auto is_wide = [&](const TileProduct& product) { return fits_wgmma(product); };
  if (unit == wgmma && (allowed_ == "1" || !std::ranges::all_of(use.products, is_wide))) unit = mma_sync;
}

bool TilePlan::revise(const TileUse& use) {
  if (!std::exchange(is_chosen_, true)) {
    choose_unit(use);
    keeps_rows_whole_ = use.has_rows || unit == wgmma ||
                        (is_as_in_ptx() && std::ranges::any_of(use.products, &TileProduct::takes_registers));
    widens = unit == MatrixUnit::Kind::fma;
    // A copy that passes through registers runs only one step ahead.
    stages = unit == mma_sync || unit == wgmma ? 8 : target_.language == Language::portable ? 1 : 2;
    return true;
  }
  const std::int64_t excess = use.shared_bytes - target_.shared_memory;
  if (excess <= 0) return false;
  if (use.stages > 1) {
    stages = static_cast<int>(std::max<std::int64_t>(use.stages - (excess - 1) / use.stage_bytes - 1, 1));
    return true;
  }
  return unit == MatrixUnit::Kind::fma ? std::exchange(widens, false)
                                       : std::exchange(scratch_columns_, 16) != 16;
}

TeamGrid TilePlan::grid(std::int64_t rows, std::int64_t columns) const {
  const std::int64_t teams = threads_ / team_size();
  const auto with = [&](std::int64_t down) {
    return TeamGrid{down, std::gcd(teams / down, std::max<std::int64_t>(columns / fragment_.n, 1))};
  };
  // The lanes of a CPU's vector stand in one row.
  const bool is_cpu = target_.language == Language::portable;
  const std::int64_t tallest = std::gcd(is_cpu ? teams / std::gcd(teams, cpu_lanes) : teams,
                                        std::max<std::int64_t>(rows / fragment_.m, 1));
  if (keeps_rows_whole_) return with(tallest);
  // The busiest grid; and of those, the one whose teams read the fewest operands.
  const auto cost = [&](TeamGrid it) {
    const std::int64_t width = columns / it.across;
    return std::pair(-it.down * it.across,
                     is_cpu ? std::abs(width - cpu_block_columns()) : rows / it.down + width);
  };
  TeamGrid best = with(1);
  for (std::int64_t down = 2; down <= tallest; ++down) {
    if (tallest % down == 0 && cost(with(down)) < cost(best)) best = with(down);
  }
  return best;
}

std::vector<std::pair<std::string_view, std::int64_t>> TilePlan::macros() const {
  return {{"KR_FMA", unit == MatrixUnit::Kind::fma},
          {"KR_MMA_SYNC", unit == mma_sync},
          {"KR_WGMMA", unit == wgmma},
          {"KR_RDNA3", unit == rdna3},
          {"KR_RDNA4", unit == rdna4},
          {"KR_CDNA", unit == cdna},
          {"KR_COOPERATIVE", unit == cooperative},
          {"KR_PTX_LAYOUT", is_as_in_ptx()},
          {"KR_OPERAND_IS_INTEGER", operand == DType::i8},
          {"KR_FRAGMENT_M", fragment_.m},
          {"KR_FRAGMENT_N", fragment_.n},
          {"KR_FRAGMENT_K", fragment_.k},
          {"KR_TEAM_SIZE", team_size()},
          {"KR_BLOCK_COLUMNS", cpu_block_columns()},
          {"KR_SCRATCH_COLUMNS", scratch_columns_},
          {"KR_SHARED_MEMORY", target_.shared_memory}};
}

}  // namespace kernelry::dialect
