// Strided matrices on the GEMM engine.
#include "ops/matrix/product.hpp"

#include <algorithm>
#include <cstdlib>

#include "ops/engines/gemm.hpp"
#include "ops/engines/host_blocks.hpp"
#include "runtime/views.hpp"

namespace kernelry {
namespace {

const Gemm strided_gemm({.module = "matrix",
                         .name = "matmul",
                         .file = "ops/matrix/matmul.kr",
                         .constants = {
                             {"BATCH_RANK", 1}, {"A_PACKED", 1}, {"B_PACKED", 1}, {"C_PACKED", 1}}});

/// As in matmul.kr.
struct Matrix {
  const Tensor& tensor;
  std::int64_t line;
  std::int64_t along;
  Shape batch_strides;

  bool runs_along() const { return std::abs(along) == 1 || std::abs(line) != 1; }

  /// Whether every run of four values is one aligned pack.
  bool is_packed(bool run_along) const {
    const auto keeps_alignment = [](std::int64_t stride) { return stride % 4 == 0; };
    return (run_along ? along : line) == 1 && keeps_alignment(run_along ? line : along) &&
           std::all_of(batch_strides.begin(), batch_strides.end(), keeps_alignment) &&
           address_alignment(tensor) >= 4 * item_size(tensor.dtype());
  }
};

class Product final : public HostGemmOperands {
public:
  Product(const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c)
      : a_(matrix(a, -2, -1)),
        b_(matrix(b, -1, -2)),
        c_(matrix(c, -2, -1)),
        bias_(bias),
        batch_(std::span(c.shape().begin(), c.rank() - 2)),
        size_{1, c.size(-2), c.size(-1), a.size(-1)} {
    std::array strides{a_.batch_strides, b_.batch_strides, c_.batch_strides};
    collapse_dims(batch_, strides);
    // Where B is shared and the other two follow on, the last batch dim is just more rows.
    const int last = batch_.size() - 1;
    if (size_.m == 1 && batch_[last] > 1 && strides[1][last] == 0) {
      a_.line = strides[0][last];
      c_.line = strides[2][last];
    }
    if (strides[1][last] == 0 && strides[0][last] == size_.m * a_.line &&
        strides[2][last] == size_.m * c_.line) {
      size_.m *= std::exchange(batch_[last], 1);
    }
    if (batch_[last] == 1) strides[0][last] = strides[1][last] = strides[2][last] = 0;
    std::tie(a_.batch_strides, b_.batch_strides, c_.batch_strides) =
        std::tie(strides[0], strides[1], strides[2]);
    for (const std::int64_t size : batch_) size_.batches *= size;
  }

  void run(const Call& call) const {
    if (call.device().is_cpu()) return gemm_on_cpu(call.dtype(), size_, *this);
    std::array<std::int64_t, 10 + 4 * max_rank> problem{
        0, a_.line, a_.along, 0, b_.line, b_.along, 0, c_.line, c_.along, bias_ ? bias_.strides()[0] : 0};
    std::size_t count = 10;
    for (int d = 0; d < batch_.size(); ++d) {
      for (const Shape* numbers : {&batch_, &a_.batch_strides, &b_.batch_strides, &c_.batch_strides}) {
        problem[count++] = (*numbers)[d];
      }
    }
    strided_gemm.launch(call, {.size = size_,
                               .a = a_.tensor,
                               .b = b_.tensor,
                               .bias = bias_,
                               .c = c_.tensor,
                               .a_along_k = a_.runs_along(),
                               .b_along_k = b_.runs_along(),
                               .problem = std::span(problem).first(count),
                               .constants = {batch_.size(), a_.is_packed(a_.runs_along()),
                                             b_.is_packed(b_.runs_along()), c_.is_packed(true)}});
  }

  void pack_a(const Panel& panel, void* values, std::int64_t pitch) const override {
    read_block(block(a_, panel), values, pitch);
  }
  void pack_b(const Panel& panel, void* values, std::int64_t pitch) const override {
    read_block(block(b_, panel), values, pitch);
  }
  void read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!bias_) return;
    const std::int64_t stride = bias_.strides()[0];
    read_block({bias_, tile.column * stride, tile.rows, tile.columns, 0, stride}, values, pitch);
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    write_block({c_.tensor, offset(c_, tile.batch, tile.row, tile.column), tile.rows, tile.columns, c_.line,
                 c_.along},
                values, pitch);
  }

private:
  static Matrix matrix(const Tensor& tensor, int line_dim, int along_dim) {
    const Shape& strides = tensor.strides();
    return {tensor, strides[tensor.rank() + line_dim], strides[tensor.rank() + along_dim],
            Shape(std::span(strides.begin(), tensor.rank() - 2))};
  }

  std::int64_t offset(const Matrix& matrix, std::int64_t batch, std::int64_t line, std::int64_t along) const {
    std::int64_t total = line * matrix.line + along * matrix.along;
    for (int d = batch_.size() - 1; d >= 0 && batch > 0; batch /= batch_[d--]) {
      total += batch % batch_[d] * matrix.batch_strides[d];
    }
    return total;
  }

  HostBlock block(const Matrix& matrix, const Panel& panel) const {
    return {matrix.tensor, offset(matrix, panel.batch, panel.first, panel.k),
            panel.depth,   panel.count,
            matrix.along,  matrix.line};
  }

  Matrix a_;
  Matrix b_;
  Matrix c_;
  const Tensor& bias_;
  Shape batch_;
  GemmSize size_;
};

}  // namespace

void multiply(const Call& call, const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c) {
  if (c.numel() > 0) Product(a, b, bias, c).run(call);
}

}  // namespace kernelry
