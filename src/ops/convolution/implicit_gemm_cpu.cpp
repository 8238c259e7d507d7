#include <algorithm>

#include <kernelry/extend/cpu/blocks.hpp>

#include "ops/convolution/implicit_gemm.hpp"
#include "ops/convolution/patches_cpu.hpp"

namespace kernelry {
namespace {

/// Each plane as one row.
Window flattened(const Window& window) {
  Window row = Window::point();
  row.x.input = row.x.output = window.outputs();
  return row;
}

/// A window that reads only its own position has planes for rows, which are longer.
HostPatches host_patches_of(const Convolution& conv, const Tensor& x) {
  const bool is_pointwise = conv.window.all_axes([](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
  });
  return {x, is_pointwise ? flattened(conv.window) : conv.window, conv.groups, conv.channels};
}

std::int64_t value_size(const Tensor& tensor) { return item_size(host_dtype(tensor.dtype())); }

class ForwardTiles final : public HostGemmTiles {
public:
  ForwardTiles(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias, const Tensor& y)
      : conv_(conv),
        patches_(host_patches_of(conv, x)),
        w_(w),
        bias_(bias),
        y_(y.is_contiguous() ? y.reshape({y.size(0), y.size(1), 1, 1, -1}) : y),
        y_rows_(y.is_contiguous() ? flattened(conv.window) : conv.window) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    const std::int64_t offset = first_filter(tile) * conv_.features() + tile.column;
    read_block({w_, offset, tile.rows, tile.columns, conv_.features(), 1}, values, pitch);
  }
  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    patches_.read(tile, values, pitch);
  }
  bool read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!bias_) return false;
    read_block({bias_, first_filter(tile), tile.rows, tile.columns, 1, 0}, values, pitch);
    return true;
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    const Shape& strides = y_.strides();
    for (const OutputSegment& segment : segments_of(y_rows_, tile.column, tile.columns)) {
      const std::int64_t offset = segment.image * strides[0] + first_filter(tile) * strides[1] +
                                  segment.z * strides[2] + segment.y * strides[3] + segment.x * strides[4];
      write_block({y_, offset, tile.rows, segment.count, strides[1], strides[4]},
                  static_cast<const std::byte*>(values) + segment.start * value_size(y_), pitch);
    }
  }

private:
  std::int64_t first_filter(const Tile& tile) const { return tile.batch * conv_.filters + tile.row; }

  const Convolution& conv_;
  HostPatches patches_;
  const Tensor& w_;
  const Tensor& bias_;
  Tensor y_;
  Window y_rows_;
};

/// dw^T = patches g^T, so that only the smaller operand is transposed.
class WeightGradient final : public HostGemmTiles {
public:
  WeightGradient(const Convolution& conv, const Tensor& g, const Tensor& x, const Tensor& dw)
      : conv_(conv), g_(g), patches_(host_patches_of(conv, x)), dw_(dw) {}

  void read_a(const Tile& tile, void* values, std::int64_t pitch) const override {
    patches_.read(tile, values, pitch);
  }
  void read_b(const Tile& tile, void* values, std::int64_t pitch) const override {
    const std::int64_t outputs = conv_.window.outputs();
    for (const OutputSegment& segment : segments_of(flattened(conv_.window), tile.row, tile.rows)) {
      const std::int64_t plane = (segment.image * conv_.groups + tile.batch) * conv_.filters + tile.column;
      read_block({g_, plane * outputs + segment.x, segment.count, tile.columns, 1, outputs},
                 static_cast<std::byte*>(values) + segment.start * pitch * value_size(g_), pitch);
    }
  }
  bool read_bias(const Tile&, void*, std::int64_t) const override { return false; }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    const std::int64_t offset = (tile.batch * conv_.filters + tile.column) * conv_.features() + tile.row;
    write_block({dw_, offset, tile.rows, tile.columns, 1, conv_.features()}, values, pitch);
  }

private:
  const Convolution& conv_;
  const Tensor& g_;
  HostPatches patches_;
  const Tensor& dw_;
};

}  // namespace

void correlate_on_cpu(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias,
                      const Tensor& y) {
  gemm_on_cpu(y.dtype(), {conv.groups, conv.filters, conv.images * conv.window.outputs(), conv.features()},
              ForwardTiles(conv, x, w, bias, y));
}

void correlate_with_gradient_on_cpu(const Convolution& conv, const Tensor& g, const Tensor& x,
                                    const Tensor& dw) {
  gemm_on_cpu(dw.dtype(), {conv.groups, conv.features(), conv.filters, conv.images * conv.window.outputs()},
              WeightGradient(conv, g, x, dw));
}

}  // namespace kernelry
