#pragma once

#include <kernelry/dtype.hpp>
#include <kernelry/extend/gemm.hpp>

namespace kernelry {

/// How the CPU's packing, threaded GEMM reaches its operands. Each function moves a tile of one matrix to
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

KERNELRY_API void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmTiles& operands);

}  // namespace kernelry
