#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/gemm.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

class HostMatmul final : public HostGemmTiles {
public:
  explicit HostMatmul(const Matmul& matmul) : matmul_(matmul) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    read_block(block(matmul_.a, tile, matmul_.a.line, matmul_.a.along), values, pitch);
  }
  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    read_block(block(matmul_.b, tile, matmul_.b.along, matmul_.b.line), values, pitch);
  }
  bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!matmul_.bias) return false;
    const std::int64_t stride = matmul_.bias.strides()[0];
    read_block({matmul_.bias, tile.column * stride, tile.rows, tile.columns, 0, stride}, values, pitch);
    return true;
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    write_block(block(matmul_.c, tile, matmul_.c.line, matmul_.c.along), values, pitch);
  }

private:
  HostBlock block(const StridedMatrix& matrix, const Tile& tile, std::int64_t down,
                  std::int64_t across) const {
    std::int64_t offset = tile.row * down + tile.column * across;
    std::int64_t batch = tile.batch;
    for (int d = matmul_.batch.size() - 1; d >= 0 && batch > 0; batch /= matmul_.batch[d--]) {
      offset += batch % matmul_.batch[d] * matrix.batch_strides[d];
    }
    return {matrix.tensor, offset, tile.rows, tile.columns, down, across};
  }

  const Matmul& matmul_;
};

}  // namespace

void multiply_on_cpu(const Matmul& matmul) {
  gemm_on_cpu(matmul.c.tensor.dtype(), matmul.size, HostMatmul(matmul));
}

}  // namespace kernelry
