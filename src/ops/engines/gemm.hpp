#pragma once

#include <cstdint>
#include <string_view>

#include "ops/call.hpp"
#include "runtime/builtin_kernel.hpp"

namespace kernelry {

/// `batches` products of an [m, k] matrix A and a [k, n] matrix B.
struct GemmSize {
  std::int64_t batches;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

/// The tiled product on a GPU, for operands that a file of the operator's loads and stores: gemm.kr tells
/// how. It must live until the process ends.
class Gemm {
public:
  struct Description {
    std::string_view module;
    std::string_view name;
    /// Its path from src/.
    std::string_view file;
    /// The file's own.
    std::vector<BuiltinKernel::Constant> constants;
  };

  struct Arguments {
    GemmSize size;
    const Tensor& a;
    const Tensor& b;
    /// May be absent.
    const Tensor& bias;
    const Tensor& c;
    /// Whether the operand's neighbours in memory are along k.
    bool a_along_k;
    bool b_along_k;
    /// The file's `Problem`, all of whose numbers are index_t.
    std::span<const std::int64_t> problem;
    List<std::int64_t> constants;
  };

  explicit Gemm(const Description& description);

  void launch(const Call& call, const Arguments& arguments) const;

private:
  BuiltinKernel tiles_;
  BuiltinKernel merge_;
};

/// The same on the CPU: how the packed, threaded product reaches its operands. Values have the host dtype.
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

  struct Tile {
    std::int64_t batch;
    std::int64_t row;
    std::int64_t rows;
    std::int64_t column;
    std::int64_t columns;
  };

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
