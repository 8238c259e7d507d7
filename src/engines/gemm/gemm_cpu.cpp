// Each task makes one block of the result. It copies a slab of B to the second-level cache, and passes over
// it with a few rows of A, which stay in the first. The innermost loop keeps three vectors of each row in
// registers.
#include <kernelry/extend/cpu/gemm.hpp>

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>
#include "platform/pages.hpp"
#include "platform/per_thread.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/gemm/gemm_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

using GemmTile = HostGemmTiles::Tile;

/// As many as leave registers for the operands.
constexpr int panel_rows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4;
constexpr int panel_vectors = 3;
template <class Real>
constexpr std::int64_t panel_columns = panel_vectors* lanes<Real>;
template <class Real>
constexpr std::int64_t line_length = cache_line / sizeof(Real);
constexpr std::int64_t max_depth = 256;
constexpr std::int64_t max_block_rows = 1024;

/// An odd number of cache lines, so that a matrix's rows spread over the cache's sets.
template <class Real>
constexpr std::int64_t pitch_for(std::int64_t columns) {
  return (ceil_div(columns, line_length<Real>) | 1) * line_length<Real>;
}

/// B and C have the same pitch.
template <class Real>
struct Panels {
  static constexpr std::int64_t a_pitch = pitch_for<Real>(max_depth);

  Real* a;
  Real* b;
  Real* c;
  std::int64_t pitch;
  std::int64_t depth;
  bool adds;
};

template <int rows, int vectors, class Real>
HWY_INLINE void multiply_in_registers(const Panels<Real>& panels, std::int64_t column) {
  constexpr std::int64_t steps_ahead = 4;
  const std::int64_t pitch = panels.pitch;
  const Real* b = panels.b + column;
  Real* c = panels.c + column;
  Vector<Real> sums[rows][vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    sums[i / vectors][i % vectors] = splat<Real>(0);
    prefetch<1, true>(c + i / vectors * pitch + i % vectors * lanes<Real>);
  }
  for (const Real *a = panels.a, *end = a + panels.depth; a < end; ++a, b += pitch) {
    Vector<Real> across[vectors];
#pragma GCC unroll 3
    for (int v = 0; v < vectors; ++v) {
      across[v] = load(b + v * lanes<Real>);
      if (v * lanes<Real> % line_length<Real> == 0) prefetch<1>(b + steps_ahead * pitch + v * lanes<Real>);
    }
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      auto& sum = sums[i / vectors][i % vectors];
      sum = hn::MulAdd(splat(a[i / vectors * Panels<Real>::a_pitch]), across[i % vectors], sum);
    }
  }
  const bool adds = panels.adds;
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    Real* to = c + i / vectors * pitch + i % vectors * lanes<Real>;
    const auto sum = sums[i / vectors][i % vectors];
    hn::StoreU(adds ? load(to) + sum : sum, hn::ScalableTag<Real>(), to);
  }
}

/// It may make a few rows and columns more than it is asked for.
template <class Real, int most_rows = panel_rows>
HWY_NOINLINE void multiply_panels(const Panels<Real>& panels, std::int64_t rows, std::int64_t columns) {
  if constexpr (most_rows > 2) {
    if (rows <= most_rows / 2) return multiply_panels<Real, most_rows / 2>(panels, rows, columns);
  }
  std::int64_t column = 0;
  for (; column + 2 * lanes<Real> < columns; column += panel_columns<Real>)
    multiply_in_registers<most_rows, panel_vectors>(panels, column);
  if (column + lanes<Real> < columns) return multiply_in_registers<most_rows, 2>(panels, column);
  if (column < columns) multiply_in_registers<most_rows, 1>(panels, column);
}

template <class Real>
void multiply_block(const HostGemmTiles& operands, const GemmTile& block, std::int64_t k) {
  constexpr std::int64_t a_pitch = Panels<Real>::a_pitch;
  const std::int64_t slabs = std::max<std::int64_t>(ceil_div(k, max_depth), 1);
  const std::int64_t depth = std::min(round_up(ceil_div(k, slabs), line_length<Real>), k);
  const std::int64_t pitch = pitch_for<Real>(block.columns);
  const std::int64_t kept_rows = slabs > 1 ? round_up(block.rows, panel_rows) : panel_rows;
  auto& room = platform::per_thread<cpu::CachedRoom>();
  auto* a = static_cast<Real*>(
      room.reserve((panel_rows * a_pitch + (depth + kept_rows + panel_rows) * pitch) * sizeof(Real)));
  Real* b = a + panel_rows * a_pitch;
  Real* c = b + depth * pitch;

  // What pads the operands is zero, since a stale subnormal would slow the products down.
  std::fill_n(a, panel_rows * a_pitch, Real(0));
  for (std::int64_t step = 0; step < depth; ++step)
    std::fill_n(b + step * pitch + block.columns, -block.columns & (lanes<Real> - 1), Real(0));

  for (std::int64_t slab = 0; slab < slabs; ++slab) {
    const std::int64_t first = slab * depth;
    Panels<Real> panels{a, b, c, pitch, std::min(depth, k - first)};
    if (k > 0) operands.read_b({block.batch, first, panels.depth, block.column, block.columns}, b, pitch);
    for (std::int64_t r = 0; r < block.rows; r += panel_rows) {
      const GemmTile tile{block.batch, block.row + r, std::min<std::int64_t>(panel_rows, block.rows - r),
                          block.column, block.columns};
      panels.c = slabs > 1 ? c + r * pitch : c;
      panels.adds = slab > 0 || operands.read_bias(tile, panels.c, pitch);
      if (k > 0) operands.read_a({tile.batch, tile.row, tile.rows, first, panels.depth}, a, a_pitch);
      multiply_panels(panels, tile.rows, tile.columns);
      if (slab + 1 == slabs) operands.store(tile, panels.c, pitch);
    }
  }
}

template <class Real>
void multiply(const GemmSize& size, const HostGemmTiles& operands) {
  constexpr std::int64_t products_per_task = 1 << 20;
  const std::int64_t max_block_columns =
      std::clamp<std::int64_t>(core_cache_size() * 2 / 5 / (max_depth * sizeof(Real)), 64, 512);
  std::int64_t down = ceil_div(size.m, max_block_rows);
  std::int64_t across = ceil_div(size.n, max_block_columns);
  // Each block copies its own operands, so they are made smaller only to give the threads equal shares.
  const std::int64_t threads = std::clamp<double>(
      1.0 * size.batches * size.m * size.n * size.k / products_per_task, 1, cpu::thread_count());
  const auto is_uneven = [&](std::int64_t blocks) { return round_up(blocks, threads) * 7 > blocks * 8; };
  while (is_uneven(size.batches * down * across)) ++(size.m / down > 2 * size.n / across ? down : across);
  const std::int64_t rows = round_up(ceil_div(size.m, down), panel_rows);
  const std::int64_t columns = round_up(ceil_div(size.n, across), line_length<Real>);
  down = ceil_div(size.m, rows);
  across = ceil_div(size.n, columns);

  const auto run_blocks = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t block = begin; block < end; ++block) {
      const std::int64_t row = block / across % down * rows;
      const std::int64_t column = block % across * columns;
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

void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmTiles& operands) {
  if (size.batches == 0 || size.m == 0 || size.n == 0) return;
  KERNELRY_FLOAT_FORM(multiply, dtype)(size, operands);
}

}  // namespace kernelry
#endif
