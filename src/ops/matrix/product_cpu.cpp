#include "ops/engines/gemm_cpu.hpp"
#include "ops/engines/host_blocks.hpp"
#include "ops/matrix/strided_product.hpp"

namespace kernelry {
namespace {

class HostProduct final : public HostGemmOperands {
public:
  explicit HostProduct(const StridedProduct& product) : product_(product) {}

  void pack_a(const Panel& panel, void* values, std::int64_t pitch) const override {
    read_block(block(product_.a, panel), values, pitch);
  }
  void pack_b(const Panel& panel, void* values, std::int64_t pitch) const override {
    read_block(block(product_.b, panel), values, pitch);
  }
  void read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!product_.bias) return;
    const std::int64_t stride = product_.bias.strides()[0];
    read_block({product_.bias, tile.column * stride, tile.rows, tile.columns, 0, stride}, values, pitch);
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    write_block({product_.c.tensor, offset(product_.c, tile.batch, tile.row, tile.column), tile.rows,
                 tile.columns, product_.c.line, product_.c.along},
                values, pitch);
  }

private:
  std::int64_t offset(const StridedMatrix& matrix, std::int64_t batch, std::int64_t line,
                      std::int64_t along) const {
    std::int64_t total = line * matrix.line + along * matrix.along;
    for (int d = product_.batch.size() - 1; d >= 0 && batch > 0; batch /= product_.batch[d--]) {
      total += batch % product_.batch[d] * matrix.batch_strides[d];
    }
    return total;
  }

  HostBlock block(const StridedMatrix& matrix, const Panel& panel) const {
    return {matrix.tensor, offset(matrix, panel.batch, panel.first, panel.k),
            panel.depth,   panel.count,
            matrix.along,  matrix.line};
  }

  const StridedProduct& product_;
};

}  // namespace

void multiply_on_cpu(const StridedProduct& product) {
  gemm_on_cpu(product.c.tensor.dtype(), product.size, HostProduct(product));
}

}  // namespace kernelry
