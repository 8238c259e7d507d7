#pragma once

#include <kernelry/dtype.hpp>

#include "ops/engines/gemm_size.hpp"

namespace kernelry {

/// How the CPU's packed, threaded product reaches its operands. Each function moves a tile of one matrix to
/// or from values[r * pitch + c], which have the host dtype.
class HostGemmTiles {
public:
  struct Tile {
    std::int64_t batch;
    std::int64_t row;
    std::int64_t rows;
    std::int64_t column;
    std::int64_t columns;
  };

  virtual void read_a(const Tile& tile, void* values, std::int64_t pitch) const = 0;
  virtual void read_b(const Tile& tile, void* values, std::int64_t pitch) const = 0;
  /// What the products are added to. Gives false, and writes nothing, if there is none.
  virtual bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const = 0;
  virtual void store(const Tile& tile, const void* values, std::int64_t pitch) const = 0;

protected:
  ~HostGemmTiles() = default;
};

void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmTiles& operands);

/// The same, for operands that are easier to gather a step of the sum at a time. It costs a copy of A more.
class HostGemmOperands {
public:
  /// `count` rows of A or columns of B, from `first`, over `depth` steps from `k`.
  struct Panel {
    std::int64_t batch;
    std::int64_t first;
    std::int64_t count;
    std::int64_t k;
    std::int64_t depth;
  };
  using Tile = HostGemmTiles::Tile;

  /// Each writes the element at step s of row or column i to values[s * pitch + i].
  virtual void pack_a(const Panel& panel, void* values, std::int64_t pitch) const = 0;
  virtual void pack_b(const Panel& panel, void* values, std::int64_t pitch) const = 0;
  /// Writes the bias to values[r * pitch + c], which are zeros, before the products are added to them.
  virtual void read_bias(const Tile& tile, void* values, std::int64_t pitch) const = 0;
  virtual void store(const Tile& tile, const void* values, std::int64_t pitch) const = 0;

protected:
  ~HostGemmOperands() = default;
};

void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmOperands& operands);

}  // namespace kernelry
