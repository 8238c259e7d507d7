#include <algorithm>
#include <vector>

#include "ops/engines/gemm_cpu.hpp"

namespace kernelry {
namespace {

template <class Real>
class PanelTiles final : public HostGemmTiles {
public:
  explicit PanelTiles(const HostGemmOperands& operands) : operands_(operands) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    std::vector<Real> steps(tile.rows * tile.columns);
    operands_.pack_a({tile.batch, tile.row, tile.rows, tile.column, tile.columns}, steps.data(), tile.rows);
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      for (std::int64_t c = 0; c < tile.columns; ++c)
        static_cast<Real*>(values)[r * pitch + c] = steps[c * tile.rows + r];
    }
  }
  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    operands_.pack_b({tile.batch, tile.column, tile.columns, tile.row, tile.rows}, values, pitch);
  }
  bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    std::fill_n(static_cast<Real*>(values), tile.rows * pitch, Real(0));
    operands_.read_bias(tile, values, pitch);
    return true;
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    operands_.store(tile, values, pitch);
  }

private:
  const HostGemmOperands& operands_;
};

}  // namespace

void gemm_on_cpu(DType dtype, const GemmSize& size, const HostGemmOperands& operands) {
  if (dtype == DType::f64) return gemm_on_cpu(dtype, size, PanelTiles<double>(operands));
  gemm_on_cpu(dtype, size, PanelTiles<float>(operands));
}

}  // namespace kernelry
