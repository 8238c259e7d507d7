// Each task makes one block of the result. It packs its operands into panels that the innermost loop reads in
// order, and keeps a few rows of two vectors in registers.
#include <algorithm>

#include "backends/cpu/parallel.hpp"
#include "core/arithmetic.hpp"
#include "ops/engines/gemm_cpu.hpp"
#include "ops/engines/host_blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/engines/gemm_cpu.cpp"
#include "core/simd.hpp"

#include <hwy/foreach_target.h>

#include "ops/engines/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// As many as leave registers for the operands.
constexpr std::int64_t panel_rows = HWY_TARGET == HWY_AVX3 ? 12 : 6;
template <class Real>
constexpr std::int64_t panel_columns = 2 * lanes<Real>;
/// A panel of B stays in the first-level cache, and a block of A in the second.
constexpr std::int64_t max_depth = 256;
constexpr std::int64_t max_block_rows = 192;
constexpr std::int64_t max_block_columns = 512;

template <class Real>
HWY_INLINE void multiply_panels(const Real* a, const Real* b, std::int64_t depth, Real* c,
                                std::int64_t pitch) {
  const hn::ScalableTag<Real> d;
  Vector<Real> left[panel_rows];
  Vector<Real> right[panel_rows];
#pragma GCC unroll 12
  for (int r = 0; r < panel_rows; ++r) left[r] = right[r] = hn::Zero(d);
  for (std::int64_t step = 0; step < depth; ++step, a += panel_rows, b += panel_columns<Real>) {
    const auto b_left = load(b);
    const auto b_right = load(b + lanes<Real>);
#pragma GCC unroll 12
    for (int r = 0; r < panel_rows; ++r) {
      left[r] = hn::MulAdd(splat(a[r]), b_left, left[r]);
      right[r] = hn::MulAdd(splat(a[r]), b_right, right[r]);
    }
  }
#pragma GCC unroll 12
  for (int r = 0; r < panel_rows; ++r, c += pitch) {
    hn::StoreU(load(c) + left[r], d, c);
    hn::StoreU(load(c + lanes<Real>) + right[r], d, c + lanes<Real>);
  }
}

template <class Real>
Real* aligned_room(HostScratch& scratch, std::int64_t count) {
  const auto address = reinterpret_cast<std::uintptr_t>(scratch.reserve(count * sizeof(Real) / 8 + 16));
  return reinterpret_cast<Real*>(round_up(address, 64U));
}

template <class Real>
void multiply_block(const HostGemmOperands& operands, const HostGemmOperands::Tile& tile, std::int64_t k) {
  constexpr std::int64_t width = panel_columns<Real>;
  const std::int64_t rows = round_up(tile.rows, panel_rows);
  const std::int64_t pitch = round_up(tile.columns, width);
  thread_local HostScratch scratch;
  Real* b = aligned_room<Real>(scratch, (width + rows) * max_depth + rows * pitch);
  Real* a = b + width * max_depth;
  Real* c = a + rows * max_depth;
  std::fill_n(c, rows * pitch, Real(0));
  operands.read_bias(tile, c, pitch);

  const std::int64_t step = k == 0 ? 0 : ceil_div(k, ceil_div(k, max_depth));
  for (std::int64_t first_k = 0; first_k < k; first_k += step) {
    const std::int64_t depth = std::min(step, k - first_k);
    for (std::int64_t r = 0; r < rows; r += panel_rows) {
      const std::int64_t count = std::min(panel_rows, tile.rows - r);
      if (count < panel_rows) std::fill_n(a + r * depth, panel_rows * depth, Real(0));
      operands.pack_a({tile.batch, tile.row + r, count, first_k, depth}, a + r * depth, panel_rows);
    }
    for (std::int64_t column = 0; column < pitch; column += width) {
      const std::int64_t count = std::min(width, tile.columns - column);
      if (count < width) std::fill_n(b, width * depth, Real(0));
      operands.pack_b({tile.batch, tile.column + column, count, first_k, depth}, b, width);
      for (std::int64_t r = 0; r < rows; r += panel_rows) {
        multiply_panels(a + r * depth, b, depth, c + r * pitch + column, pitch);
      }
    }
  }
  operands.store(tile, c, pitch);
}

template <class Real>
void multiply(const GemmSize& size, const HostGemmOperands& operands) {
  constexpr std::int64_t products_per_task = 1 << 20;
  std::int64_t down = ceil_div(size.m, max_block_rows);
  std::int64_t across = ceil_div(size.n, max_block_columns);
  // Each block packs its own operands, so they are made smaller only to give every thread one.
  const std::int64_t wanted = std::min<double>(
      cpu::thread_count(), 1.0 * size.batches * size.m * size.n * size.k / products_per_task);
  while (size.batches * down * across < wanted) ++(size.m / down > size.n / across ? down : across);
  const std::int64_t rows = round_up(ceil_div(size.m, down), panel_rows);
  const std::int64_t columns = round_up(ceil_div(size.n, across), panel_columns<Real>);
  down = ceil_div(size.m, rows);
  across = ceil_div(size.n, columns);

  const auto run_blocks = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t row = block % down * rows;
      const std::int64_t column = block / down % across * columns;
      multiply_block<Real>(operands,
                           {block / down / across, row, std::min(rows, size.m - row), column,
                            std::min(columns, size.n - column)},
                           size.k);
    }
  };
  const std::int64_t grain = ceil_div(products_per_task, rows * columns * (size.k + 1));
  cpu::parallel_for(size.batches * down * across, grain, std::cref(run_blocks));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmOperands& operands) {
  if (size.batches == 0 || size.m == 0 || size.n == 0) return;
  const auto best =
      dtype == DType::f64 ? KERNELRY_BEST_TARGET(multiply<double>) : KERNELRY_BEST_TARGET(multiply<float>);
  best(size, operands);
}

}  // namespace kernelry
#endif
