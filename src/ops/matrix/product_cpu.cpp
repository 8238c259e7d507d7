#include "engines/gemm/gemm_cpu.hpp"
#include "engines/host_blocks.hpp"
#include "ops/matrix/strided_product.hpp"

namespace kernelry {
namespace {

class HostProduct final : public HostGemmTiles {
public:
  explicit HostProduct(const StridedProduct& product) : product_(product) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    read_block(block(product_.a, tile, product_.a.line, product_.a.along), values, pitch);
  }
  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    read_block(block(product_.b, tile, product_.b.along, product_.b.line), values, pitch);
  }
  bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!product_.bias) return false;
    const std::int64_t stride = product_.bias.strides()[0];
    read_block({product_.bias, tile.column * stride, tile.rows, tile.columns, 0, stride}, values, pitch);
    return true;
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    write_block(block(product_.c, tile, product_.c.line, product_.c.along), values, pitch);
  }

private:
  HostBlock block(const StridedMatrix& matrix, const Tile& tile, std::int64_t down,
                  std::int64_t across) const {
    std::int64_t offset = tile.row * down + tile.column * across;
    std::int64_t batch = tile.batch;
    for (int d = product_.batch.size() - 1; d >= 0 && batch > 0; batch /= product_.batch[d--]) {
      offset += batch % product_.batch[d] * matrix.batch_strides[d];
    }
    return {matrix.tensor, offset, tile.rows, tile.columns, down, across};
  }

  const StridedProduct& product_;
};

}  // namespace

void multiply_on_cpu(const StridedProduct& product) {
  gemm_on_cpu(product.c.tensor.dtype(), product.size, HostProduct(product));
}

}  // namespace kernelry
