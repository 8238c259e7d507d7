#include <algorithm>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/half.hpp"
#include "ops/convolution/implicit_gemm.hpp"
#include "ops/engines/gemm_cpu.hpp"
#include "ops/engines/host_blocks.hpp"

namespace kernelry {
namespace {

struct Range {
  std::int64_t first;
  std::int64_t count;
};

/// The part of a row of outputs that lies in a range of columns.
struct Segment {
  std::int64_t image;
  std::int64_t z;
  std::int64_t y;
  Range x;
  /// Its place in the range.
  std::int64_t start;
};

void for_each_segment(const Window& window, Range columns, const auto& visit) {
  const auto& [depth, down, across] = window.axes;
  const std::int64_t row = columns.first / across.output;
  const std::int64_t slice = row / down.output;
  Segment segment{
      slice / depth.output, slice % depth.output, row % down.output, {columns.first % across.output}, 0};
  while (segment.start < columns.count) {
    segment.x.count = std::min(across.output - segment.x.first, columns.count - segment.start);
    visit(segment);
    segment.start += segment.x.count;
    segment.x.first = 0;
    if (++segment.y < down.output) continue;
    segment.y = 0;
    if (++segment.z < depth.output) continue;
    segment.z = 0;
    ++segment.image;
  }
}

template <class Stored, class Real>
void copy_segment(const Stored* from, std::int64_t from_step, Real* to, std::int64_t to_step,
                  std::int64_t count) {
  if (std::is_same_v<Stored, Real> && from_step == 1 && to_step == 1 && count >= 4) {
    // Segments are too short for a call of memcpy to pay. The last four may overlap the others.
    const auto copy_four = [&](std::int64_t i) { std::memcpy(to + i, from + i, 4 * sizeof(Stored)); };
    for (std::int64_t i = 0; i + 4 < count; i += 4) copy_four(i);
    return copy_four(count - 4);
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
}

/// The matrix of a packed tensor's patches.
class Patches {
public:
  Patches(const Tensor& x, const Window& window, std::int64_t groups, std::int64_t channels)
      : x_(x), window_(window), groups_(groups), channels_(channels) {
    const auto& [depth, down, across] = window.axes;
    for (std::int64_t tap = 0; tap < window.taps(); ++tap) {
      const std::int64_t left = across.read_by(0, tap % across.taps);
      taps_.push_back({depth.read_by(0, tap / across.taps / down.taps),
                       down.read_by(0, tap / across.taps % down.taps), left, ceil_div(-left, across.stride),
                       ceil_div(across.input - left, across.stride)});
    }
  }

  /// Which of the two runs along a panel's depth.
  enum class Depth { features, columns };

  void pack(const HostGemmOperands::Panel& panel, Depth depth, void* values, std::int64_t pitch) const {
    switch (x_.dtype()) {
      case DType::f16: return pack_as<Float16>(panel, depth, static_cast<float*>(values), pitch);
      case DType::bf16: return pack_as<BFloat16>(panel, depth, static_cast<float*>(values), pitch);
      case DType::f32: return pack_as<float>(panel, depth, static_cast<float*>(values), pitch);
      default: return pack_as<double>(panel, depth, static_cast<double*>(values), pitch);
    }
  }

private:
  /// What it reads for the first output, and the outputs of a row for which it is inside the input.
  struct Tap {
    std::int64_t z;
    std::int64_t y;
    std::int64_t x;
    std::int64_t first;
    std::int64_t end;
  };

  template <class Stored, class Real>
  void pack_as(const HostGemmOperands::Panel& panel, Depth along, Real* values, std::int64_t pitch) const {
    Range features{panel.k, panel.depth};
    Range columns{panel.first, panel.count};
    std::int64_t feature_step = pitch;
    std::int64_t column_step = 1;
    if (along == Depth::columns) {
      std::swap(features, columns);
      std::swap(feature_step, column_step);
    }
    std::fill_n(values, panel.depth * pitch, Real(0));
    const WindowAxis depth = window_.axes[0];
    const WindowAxis down = window_.axes[1];
    const WindowAxis across = window_.axes[2];
    const std::int64_t taps = std::ssize(taps_);
    const std::int64_t inputs = window_.inputs();
    const std::int64_t first_channel = features.first / taps;
    const std::int64_t first_tap = features.first % taps;
    const auto* x = static_cast<const Stored*>(x_.host_data());

    for_each_segment(window_, columns, [=, this](const Segment& segment) {
      const std::int64_t plane = (segment.image * groups_ + panel.batch) * channels_ + first_channel;
      for (std::int64_t f = 0; f < std::min(taps, features.count); ++f) {
        const bool wraps = first_tap + f >= taps;
        const Tap& tap = taps_[first_tap + f - (wraps ? taps : 0)];
        const std::int64_t z = segment.z * depth.stride + tap.z;
        const std::int64_t y = segment.y * down.stride + tap.y;
        const std::int64_t first = std::max(segment.x.first, tap.first);
        const std::int64_t count = std::min(segment.x.first + segment.x.count, tap.end) - first;
        if (z < 0 || z >= depth.input || y < 0 || y >= down.input || count <= 0) continue;
        // The same tap of each channel.
        std::int64_t from =
            (plane + wraps) * inputs + (z * down.input + y) * across.input + first * across.stride + tap.x;
        Real* to = values + (segment.start + first - segment.x.first) * column_step;
        for (std::int64_t feature = f; feature < features.count; feature += taps, from += inputs) {
          copy_segment(x + from, across.stride, to + feature * feature_step, column_step, count);
        }
      }
    });
  }

  const Tensor& x_;
  Window window_;
  std::int64_t groups_;
  std::int64_t channels_;
  std::vector<Tap> taps_;
};

/// Each plane as one row, which is its own matrix of patches.
Window pointwise(std::int64_t positions) { return {{{{}, {}, {.input = positions, .output = positions}}}}; }

class Correlation final : public HostGemmOperands {
public:
  Correlation(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias, const Tensor& y)
      : conv_(conv),
        patches_(x, conv.window, conv.groups, conv.channels),
        w_(w),
        bias_(bias),
        y_(y.is_contiguous() ? y.reshape({y.size(0), y.size(1), 1, 1, -1}) : y),
        y_rows_(y.is_contiguous() ? pointwise(conv.window.outputs()) : conv.window) {}

  void pack_a(const Panel& panel, void* values, std::int64_t pitch) const override {
    const std::int64_t offset = (panel.batch * conv_.filters + panel.first) * conv_.features() + panel.k;
    read_block({w_, offset, panel.depth, panel.count, 1, conv_.features()}, values, pitch);
  }
  void pack_b(const Panel& panel, void* values, std::int64_t pitch) const override {
    patches_.pack(panel, Patches::Depth::features, values, pitch);
  }
  void read_bias(const Tile& tile, void* values, std::int64_t pitch) const override {
    if (!bias_) return;
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      read_block({bias_, tile.batch * conv_.filters + tile.row + r, 1, tile.columns, 0, 0},
                 static_cast<std::byte*>(values) + r * pitch * value_size(), 0);
    }
  }
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    const Shape& strides = y_.strides();
    for_each_segment(y_rows_, {tile.column, tile.columns}, [&](const Segment& segment) {
      const std::int64_t offset =
          segment.image * strides[0] + (tile.batch * conv_.filters + tile.row) * strides[1] +
          segment.z * strides[2] + segment.y * strides[3] + segment.x.first * strides[4];
      write_block({y_, offset, tile.rows, segment.x.count, strides[1], strides[4]},
                  static_cast<const std::byte*>(values) + segment.start * value_size(), pitch);
    });
  }

private:
  std::int64_t value_size() const { return item_size(host_dtype(y_.dtype())); }

  const Convolution& conv_;
  Patches patches_;
  const Tensor& w_;
  const Tensor& bias_;
  Tensor y_;
  Window y_rows_;
};

class WeightGradient final : public HostGemmOperands {
public:
  WeightGradient(const Convolution& conv, const Tensor& g, const Tensor& x, const Tensor& dw)
      : conv_(conv),
        g_(g, pointwise(conv.window.outputs()), conv.groups, conv.filters),
        patches_(x, conv.window, conv.groups, conv.channels),
        dw_(dw) {}

  void pack_a(const Panel& panel, void* values, std::int64_t pitch) const override {
    g_.pack(panel, Patches::Depth::columns, values, pitch);
  }
  void pack_b(const Panel& panel, void* values, std::int64_t pitch) const override {
    patches_.pack(panel, Patches::Depth::columns, values, pitch);
  }
  void read_bias(const Tile&, void*, std::int64_t) const override {}
  void store(const Tile& tile, const void* values, std::int64_t pitch) const override {
    const std::int64_t offset = (tile.batch * conv_.filters + tile.row) * conv_.features() + tile.column;
    write_block({dw_, offset, tile.rows, tile.columns, conv_.features(), 1}, values, pitch);
  }

private:
  const Convolution& conv_;
  Patches g_;
  Patches patches_;
  const Tensor& dw_;
};

}  // namespace

void correlate_on_cpu(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias,
                      const Tensor& y) {
  gemm_on_cpu(y.dtype(), {conv.groups, conv.filters, conv.images * conv.window.outputs(), conv.features()},
              Correlation(conv, x, w, bias, y));
}

void correlate_with_gradient_on_cpu(const Convolution& conv, const Tensor& g, const Tensor& x,
                                    const Tensor& dw) {
  gemm_on_cpu(dw.dtype(), {conv.groups, conv.filters, conv.features(), conv.images * conv.window.outputs()},
              WeightGradient(conv, g, x, dw));
}

}  // namespace kernelry
