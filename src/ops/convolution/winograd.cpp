#include "ops/convolution/winograd.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

KernelTemplate::Description winograd_step(const char* name) {
  return {.module = "convolution",
          .operation = "winograd",
          .variant = name,
          .file = "ops/convolution/winograd.kr",
          .entry_point = name,
          .dtypes = {DType::f32},
          .constants = {{"PACKED", 1}, {"HAS_BIAS", 1}}};
}

const KernelTemplate spread_filters(winograd_step("spread_filters"));
const KernelTemplate spread_tiles(winograd_step("spread_tiles"));
const KernelTemplate gather_tiles(winograd_step("gather_tiles"));

#include "ops/convolution/winograd_plan.kr"

/// Whether even a corner's sum is long enough to hide the transforms' rounding.
bool has_long_sums(const Convolution& conv) {
  const auto taps_inside = [](const WindowAxis& axis) {
    return std::clamp<std::int64_t>(3 - axis.padding, 0, 2);
  };
  return conv.channels * taps_inside(conv.window.y) * taps_inside(conv.window.x) >= 128;
}

WinogradPlan plan_tiles(const Convolution& conv) {
  const auto& [depth, down, across] = conv.window;
  WinogradPlan plan{conv.window, ceil_div(down.output, 4), ceil_div(across.output, 4), 0, 0, conv.channels,
                    conv.filters};
  plan.tiles = conv.images * plan.down.value * plan.across.value;
  plan.pitch = round_up(plan.tiles, 32);
  return plan;
}

}  // namespace

Fit fits_winograd(const Correlation& work) {
  const Convolution& conv = work.conv;
  if (conv.precision != Precision::winograd || work.call.dtype() != DType::f32) return Fit::no;
  const auto& [depth, down, across] = conv.window;
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const bool pays = std::min(conv.channels, conv.filters) >= 48 && plan_tiles(conv).tiles >= 128 &&
                    std::min(down.output, across.output) > 2;
  return fit_if(conv.groups == 1 && has_long_sums(conv) && suits(down) && suits(across) &&
                    conv.window.is_flat() && work.y.is_contiguous(),
                pays);
}

void correlate_by_winograd(const Correlation& work) {
  const auto& [call, conv, given_x, given_w, bias, y] = work;
  const Tensor x = given_x.contiguous();
  const Tensor w = given_w.contiguous();
  const Device device = call.device();
  const WinogradPlan plan = plan_tiles(conv);
  const Tensor filters = Tensor::empty({36, conv.filters, conv.channels}, DType::f32, device);
  const Tensor tiles = Tensor::empty({36, conv.channels, plan.pitch}, DType::f32, device);
  const Tensor products = Tensor::empty({36, conv.filters, plan.pitch}, DType::f32, device);
  const Dim3 threads{group_size(device, 128)};
  spread_filters.get(device, DType::f32, threads)
      .launch(Items{conv.filters * conv.channels}, w, filters, plan);
  spread_tiles.get(device, DType::f32, threads).launch(Items{plan.pitch, conv.channels}, x, tiles, plan);
  multiply(call, filters, tiles, {}, products);
  gather_tiles
      .get(device, DType::f32, threads,
           {conv.window.x.output % 4 == 0 && address_alignment(y) >= 16, bool(bias)})
      .launch(Items{plan.tiles, conv.filters}, products, x, w, bias ? bias : w, y, plan);
}

}  // namespace kernelry
