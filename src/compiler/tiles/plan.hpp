// How a kernel's tiles are laid out, which follows from all that it does with them. So a kernel with tiles is
// parsed under the plainest plan, and then again under the one that suits it.
#pragma once

#include <vector>

#include "core/signature.hpp"

namespace kernelry::dialect {

/// One call of `mma`.
struct TileProduct {
  DType dtype;
  bool allows_tf32;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  /// Whether neighbours in memory are along k in both operands.
  bool runs_along_k;
  /// Whether the first operand is a tile in registers.
  bool takes_registers;
};

/// What a parse has found.
struct TileUse {
  std::vector<TileProduct> products;
  bool has_rows = false;
  /// The most stages that any shared tile has, and the bytes of one stage of all that have several.
  int stages = 1;
  std::int64_t stage_bytes = 0;
  std::int64_t shared_bytes = 0;
};

/// A team is the threads that hold one fragment of a tile. Its teams stand in a grid.
struct TeamGrid {
  std::int64_t down;
  std::int64_t across;
};

class TilePlan {
public:
  TilePlan(const Target& target, const KernelSource& source);

  /// Moves on to a better plan, or to one that takes less shared memory. False if this one stays.
  bool revise(const TileUse& use);

  TeamGrid grid(std::int64_t rows, std::int64_t columns) const;
  /// The macros of compiler/library/tiles.
  std::vector<std::pair<std::string_view, std::int64_t>> macros() const;

  MatrixUnit::Kind unit = MatrixUnit::Kind::fma;
  DType operand = DType::f32;
  /// The most that a pipeline may have.
  int stages = 1;
  /// Whether a shared tile holds a narrow dtype widened, so that FMA need not convert it at each use.
  bool widens = false;

private:
  void choose_unit(const TileUse& use);
  bool fits_wgmma(const TileProduct& product) const;
  bool is_as_in_ptx() const { return unit != MatrixUnit::Kind::fma && has_ptx_layout(target_, operand); }
  int team_size() const { return unit == MatrixUnit::Kind::fma ? 1 : target_.subgroup_size; }

  const Target& target_;
  std::int64_t threads_;
  /// The source's define KR_TENSOR_CORES: "0" allows only FMA, and "1" all but wgmma.
  std::string_view allowed_;
  bool is_chosen_ = false;
  MatrixShape fragment_;
  /// A row then stays within as few teams as it can, and in the same ones for tiles of any width.
  bool keeps_rows_whole_ = false;
  /// Of the strip of shared memory through which a team's sums leave.
  int scratch_columns_ = 32;
};

}  // namespace kernelry::dialect
