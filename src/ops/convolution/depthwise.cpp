#include "ops/convolution/depthwise.hpp"

#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

#include "core/arithmetic.hpp"
#include "engines/host_blocks.hpp"
#include "engines/operand_kernel.hpp"
#include "engines/window/window_blocks.hpp"
#include "runtime/device/cpu_forms.hpp"

namespace kernelry {
namespace {

const BuiltinKernel sum_taps({.module = "convolution",
                              .operation = "depthwise_backward_weight",
                              .file = "ops/convolution/depthwise.kr",
                              .dtypes = floats.list(),
                              .constants = WindowBlocks::declared_constants()});

/// Enough to outweigh a group's reduction of every tap.
constexpr std::int64_t blocks_per_thread = 16;

}  // namespace

bool try_depthwise_weight_gradient(const Call& call, const Convolution& conv, const Tensor& g,
                                   const Tensor& x, const Tensor& dw) {
  if (conv.window.dwarfs_input()) return false;
  const Device device = call.device();
  const Sliding sliding = depthwise(conv, false, x, {}, {}, g);
  const auto make_partials = [&](std::int64_t parts) {
    return Tensor::empty({parts, sliding.filters, conv.window.taps()}, widened(call.dtype()), device);
  };

  Tensor partials;
  if (takes_cpu_form(device)) {
    const std::int64_t images_per_part = ceil_div(elements_per_task, conv.window.outputs());
    partials = make_partials(ceil_div(conv.images, images_per_part));
    sum_taps_on_cpu(sliding, images_per_part, partials);
  } else if (const auto blocks = WindowBlocks::plan(sliding)) {
    const int threads = group_size(device, 128);
    const std::int64_t count = conv.images * blocks->per_plane();
    const std::int64_t parts = ceil_div(count, threads * blocks_per_thread);
    partials = make_partials(parts);
    sum_taps.get(device, call.dtype(), {threads}, blocks->constants(conv.window))
        .launch(Groups{sliding.filters, parts}, x, g, partials, conv.window, sliding.multiplier,
                blocks->counts, count);
  } else {
    return false;
  }
  cast(sum(partials, {.dim = 0}).reshape(dw.shape()), {.dtype = dw.dtype(), .out = dw});
  return true;
}

}  // namespace kernelry
