#include "ops/convolution/depthwise.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/window_blocks.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const KernelTemplate sum_taps({.module = "convolution",
                               .operation = "depthwise_backward_weight",
                               .file = "ops/convolution/depthwise.kr",
                               .entry_point = "sum_taps",
                               .dtypes = floats.list(),
                               .constants = WindowBlocks::declared_constants()});
const KernelTemplate sum_channels({.module = "convolution",
                                   .operation = "depthwise_backward_weight",
                                   .variant = "channels",
                                   .file = "ops/convolution/depthwise.kr",
                                   .entry_point = "sum_channels",
                                   .dtypes = floats.list(),
                                   .constants = WindowBlocks::declared_constants()});

/// Enough to outweigh a group's reduction of every tap.
constexpr std::int64_t blocks_per_thread = 16;

bool is_depthwise(const Convolution& conv) {
  return !conv.is_local && conv.channels == 1 && conv.filters >= 1 && conv.filters <= 8;
}

/// For the weight gradient, it is the forward pass's, with no weights.
Sliding sliding_of(const ConvolutionPass& work) {
  const bool backward = work.pass == Pass::input_gradient;
  Sliding sliding{.rule = WindowRule::weighted,
                  .window = work.conv.window,
                  .backward = backward,
                  .source = backward ? work.y : work.x,
                  .target = backward ? work.x : work.y,
                  .weights = work.pass == Pass::weight_gradient ? Tensor() : work.w,
                  .bias = work.bias,
                  .filters = work.conv.groups * work.conv.filters,
                  .multiplier = work.conv.filters};
  // A thread cannot hold a large window for a pack of channels. So each row of the image counts as a slice.
  if (sliding.window.taps() > 9 && work.x.rank() == 4 && sliding.is_channels_last()) {
    std::swap(sliding.window.z, sliding.window.y);
    for (Tensor* it : {&sliding.source, &sliding.target})
      *it = it->reshape({it->size(0), it->size(1), it->size(2), 1, it->size(3)});
  }
  return sliding;
}

Tensor make_partials(const ConvolutionPass& work, std::int64_t parts) {
  const Convolution& conv = work.conv;
  return Tensor::empty({parts, conv.groups * conv.filters, conv.window.taps()}, widened(work.call.dtype()),
                       work.call.device());
}

void add_partials(const Tensor& partials, const Tensor& dw) {
  cast(sum(partials, {.dim = 0}).reshape(dw.shape()), {.dtype = dw.dtype(), .out = dw});
}

}  // namespace

Fit fits_depthwise(const ConvolutionPass& work) {
  // The weight gradient keeps a window in a thread's registers.
  return fit_if(is_depthwise(work.conv) &&
                (work.pass != Pass::weight_gradient || WindowBlocks::plan(sliding_of(work))));
}

void run_depthwise(const ConvolutionPass& work) {
  const Call& call = work.call;
  const Sliding sliding = sliding_of(work);
  const Window& window = sliding.window;
  if (work.pass != Pass::weight_gradient) return slide(call, sliding);
  const std::optional<WindowBlocks> blocks = WindowBlocks::plan(sliding);
  const bool by_channels = blocks && sliding.is_channels_last();
  if (!by_channels && !(work.x.is_contiguous() && work.y.is_contiguous()))
    return run_contiguous(work, run_depthwise);
  const int threads = WindowBlocks::threads(call.device());
  const std::int64_t count = work.conv.images * blocks->per_plane();
  const std::int64_t parts =
      ceil_div(count, (by_channels ? 1 : group_size(call.device(), 128)) * blocks_per_thread);
  const Tensor partials = make_partials(work, parts);
  const Kernel& kernel = (by_channels ? sum_channels : sum_taps)
                             .get(call.device(), call.dtype(), {threads}, blocks->constants(window));
  if (by_channels) {
    const std::int64_t packs = sliding.filters / blocks->source_pack;
    kernel.launch(Items{parts * packs, window.z.taps}, channels_moved_last(work.x),
                  channels_moved_last(work.y), partials, window, Divisor(packs), blocks->counts, count,
                  parts);
    return add_partials(swap_last_two(partials.reshape({parts, window.taps(), sliding.filters})), work.w);
  }
  kernel.launch(Groups{sliding.filters, parts}, work.x, work.y, partials, window, sliding.multiplier,
                blocks->counts, count);
  add_partials(partials, work.w);
}

}  // namespace kernelry
