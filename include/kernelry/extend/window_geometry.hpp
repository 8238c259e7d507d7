// Where the windows of a convolution or a pooling lie. window_geometry.kr is the same for kernels.
#pragma once

#include <algorithm>
#include <array>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/divisor.hpp>

namespace kernelry {

struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  /// Before the first input.
  std::int64_t padding = 0;
  std::int64_t dilation = 1;

  /// The input position that an output's tap reads, which may be in the padding.
  std::int64_t read_by(std::int64_t position, std::int64_t tap) const {
    return position * stride - padding + tap * dilation;
  }
  std::int64_t span() const { return (taps - 1) * dilation + 1; }
};

/// Depth, rows and columns. An image is a volume of one slice.
struct Window {
  std::array<WindowAxis, 3> axes;

  std::int64_t inputs() const { return axes[0].input * axes[1].input * axes[2].input; }
  std::int64_t outputs() const { return axes[0].output * axes[1].output * axes[2].output; }
  std::int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  /// Whether it lies on images, so that its depth can be left out.
  bool is_flat() const { return axes[0].input * axes[0].output * axes[0].taps == 1 && axes[0].padding == 0; }
  /// Whether it is so much larger than the input that only the taps inside can be visited.
  bool dwarfs_input() const {
    return std::any_of(axes.begin(), axes.end(),
                       [](const WindowAxis& axis) { return axis.span() > 4 * axis.input + 256; });
  }

  /// The shape, with the outputs in place of its last `rank` sizes.
  Shape with_outputs(Shape shape, int rank) const {
    for (int d = 1; d <= rank; ++d) shape[shape.size() - d] = axes[3 - d].output;
    return shape;
  }
};

/// The sizes of a volume, for a kernel to find a plane and a position from a flat index.
using VolumeSizes = std::array<Divisor, 3>;

/// An attribute's value on each of the three axes, of which it names the last `rank`. The rest are `least`.
KERNELRY_API std::array<std::int64_t, 3> per_axis(const Call& call, std::string_view attribute,
                                                  const Integers& values, int rank, std::int64_t least);

struct WindowAttributes {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
};

/// Checks the attributes, and gives a window over the last `rank` dims of both shapes. Its outputs are not
/// set.
KERNELRY_API Window make_window(const Call& call, int rank, const Shape& input, const Shape& taps,
                                const WindowAttributes& attributes);

/// Sets the outputs to the windows that fit. With ceil_mode, the last may reach past the padding.
KERNELRY_API void count_outputs(const Call& call, Window& window, bool ceil_mode = false);

}  // namespace kernelry
