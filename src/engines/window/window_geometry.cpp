#include <kernelry/extend/window_geometry.hpp>

namespace kernelry {
namespace {

/// Small enough that no position in a kernel overflows its index_t.
constexpr std::int64_t largest_attribute = 1 << 26;
constexpr std::array axis_names{"depth", "height", "width"};

}  // namespace

std::array<std::int64_t, 3> per_axis(const Call& call, std::string_view attribute, const Integers& values,
                                     int rank, std::int64_t least) {
  call.check(values.size() == 1 || values.size() == rank, "{} is {}, and must be one integer or {}",
             attribute, values, rank);
  std::array all{least, least, least};
  for (int d = 0; d < rank; ++d) {
    const std::int64_t value = all[3 - rank + d] = values[d % values.size()];
    call.check(value >= least && value <= largest_attribute, "{} is {}, and must be from {} to {}", attribute,
               values, least, largest_attribute);
  }
  return all;
}

Window make_window(const Call& call, int rank, const Shape& input, const Shape& taps,
                   const WindowAttributes& attributes) {
  call.check_least_rank("the input", input, rank);
  const auto stride = per_axis(call, "stride", attributes.stride, rank, 1);
  const auto padding = per_axis(call, "padding", attributes.padding, rank, 0);
  const auto dilation = per_axis(call, "dilation", attributes.dilation, rank, 1);
  Window window = Window::point();
  for (int a = 3 - rank; a < 3; ++a) {
    const WindowAxis& axis = window[a] = {.input = input[input.size() - 3 + a],
                                          .output = 1,
                                          .taps = taps[taps.size() - 3 + a],
                                          .stride = stride[a],
                                          .padding = padding[a],
                                          .dilation = dilation[a]};
    call.check(axis.input > 0, "the input has shape {}, so its {} is 0", input, axis_names[a]);
    call.check(axis.taps > 0 && axis.taps - 1 <= largest_attribute / axis.dilation,
               "the window's {} is {} with a dilation of {}, and must span from 1 to {}", axis_names[a],
               axis.taps, axis.dilation, largest_attribute);
  }
  return window;
}

void count_outputs(const Call& call, Window& window, bool ceil_mode) {
  for (int a = 0; a < 3; ++a) {
    WindowAxis& axis = window[a];
    const std::int64_t padded = axis.input + 2 * axis.padding;
    const std::int64_t room = padded - axis.span() + (ceil_mode ? axis.stride - 1 : 0);
    call.check(room >= 0, "the window spans {}, and the input's {} with its padding is only {}", axis.span(),
               axis_names[a], padded);
    axis.output = room / axis.stride + 1;
    if (ceil_mode && axis.read_by(axis.output - 1, 0) >= axis.input) --axis.output;
  }
}

}  // namespace kernelry
