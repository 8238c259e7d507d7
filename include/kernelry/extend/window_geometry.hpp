// Where the windows of a convolution or a pooling lie.
#pragma once

#include <algorithm>
#include <array>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/divisor.hpp>

namespace kernelry {

#include <kernelry/structs/window.kr>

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
