#include <numeric>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/window_geometry.hpp>
#include <kernelry/ops/resampling.hpp>

#include "ops/resampling/rearrange.hpp"

namespace kernelry {
namespace {

const Operator& bilinear_op =
    declare(upsample_bilinear2d,
            {.name = "upsample_bilinear2d",
             .family = "resampling",
             .inputs = "x",
             .help = "Resizes the last two dims to size, up or down, by bilinear interpolation."},
            {{"size", &BilinearOptions::size}, {"align_corners", &BilinearOptions::align_corners}});
const Operator& bilinear_backward_op = declare(upsample_bilinear2d_backward,
                                               {.name = "upsample_bilinear2d_backward",
                                                .family = "resampling",
                                                .inputs = "g",
                                                .results = "dx",
                                                .help = "The gradient of upsample_bilinear2d."},
                                               {{"size", &BilinearBackwardOptions::size},
                                                {"align_corners", &BilinearBackwardOptions::align_corners},
                                                {"input_shape", &BilinearBackwardOptions::input_shape}});

const Tunable band_rows("bilinear rows a thread", {0, 2, 4, 8, 16});

const KernelTemplate resize_kernel({.module = "resampling",
                                    .operation = "upsample_bilinear2d",
                                    .file = "ops/resampling/bilinear.kr",
                                    .entry_point = "resize",
                                    .dtypes = floats.list(),
                                    .constants = {{"PACK", 2}, {"ROWS", 16}}});
const KernelTemplate resize_channels_kernel({.module = "resampling",
                                             .operation = "upsample_bilinear2d",
                                             .variant = "channels",
                                             .file = "ops/resampling/bilinear.kr",
                                             .entry_point = "resize_channels",
                                             .dtypes = floats.list(),
                                             .constants = {{"PACK", 2}, {"ROWS", 4}}});
const KernelTemplate resize_backward_kernel({.module = "resampling",
                                             .operation = "upsample_bilinear2d_backward",
                                             .file = "ops/resampling/bilinear.kr",
                                             .dtypes = floats.list(),
                                             .constants = {{"SIDE", 4}}});

#include "ops/resampling/bilinear_plan.kr"

AxisMap map_axis(std::int64_t input, std::int64_t output, bool align_corners) {
  AxisMap axis{input, output, align_corners ? input - 1 : 2 * input, align_corners ? 0 : input - output,
               align_corners ? output - 1 : 2 * output};
  axis.extent = (input + 1) * axis.unit.value + axis.step;
  return axis;
}

struct Resize {
  AxisMap down;
  AxisMap across;
};

Resize plan_resize(const Call& call, const Shape& input, const Integers& size, bool align_corners) {
  call.check_least_rank("the input", input, 2);
  const auto output = per_axis(call, "size", size, 2, 1);
  const auto axis = [&](int a) {
    const std::int64_t pixels = input[input.size() - 3 + a];
    call.check(pixels > 0 && pixels < std::int64_t{1} << 32,
               "the input has shape {}, whose height and width must be from 1 to 2^32 - 1", input);
    return map_axis(pixels, output[a], align_corners);
  };
  return {axis(1), axis(2)};
}

void resize_planes(const Resize& resize, const Tensor& x, const Tensor& y) {
  const Device device = y.device();
  const std::int64_t widest = std::min<std::size_t>(address_alignment(y), 16) / item_size(y.dtype());
  const std::int64_t pack = device.is_cpu() ? 1 : std::gcd(resize.across.output, widest);
  const std::int64_t usual_rows = device.is_cpu() ? 16 : item_size(y.dtype()) == 2 ? 8 : 4;
  const std::int64_t rows =
      pick_or(usual_rows, band_rows, device, y.dtype(), {resize.down.output, resize.across.output});
  const Divisor bands = ceil_div(resize.down.output, rows);
  const std::int64_t planes = y.numel() / resize.down.output / resize.across.output;
  const PlaceLaunch each(device, planes * bands.value, resize.across.output / pack, 128);
  resize_kernel.get(device, y.dtype(), each.group, {pack, rows})
      .launch(each.groups, x, y, resize.down, resize.across, bands, each.places);
}

void resize_channels(const Resize& resize, const Tensor& x, const Tensor& y) {
  std::int64_t pack = y.device().is_cpu() ? 1 : 16 / static_cast<std::int64_t>(item_size(y.dtype()));
  while (pack > 1 && !(holds_packs(x, 3, pack) && holds_packs(y, 3, pack))) pack /= 2;
  constexpr std::int64_t rows = 4;
  const Divisor bands = ceil_div(resize.down.output, rows);
  const PlaceLaunch each(y.device(), y.size(0) * bands.value * resize.across.output, y.size(3) / pack, 128);
  resize_channels_kernel.get(y.device(), y.dtype(), each.group, {pack, rows})
      .launch(each.groups, x, y, resize.down, resize.across, bands, Divisor(resize.across.output),
              each.places);
}

void resize_backward(const Resize& resize, const Tensor& g, const Tensor& dx) {
  const Device device = g.device();
  const std::int64_t readers =
      ceil_div(resize.down.output, resize.down.input) * ceil_div(resize.across.output, resize.across.input);
  std::int64_t side = device.is_cpu() || readers <= 16 ? 1 : readers <= 1024 ? 4 : 16;
  while (side * side > group_size(device)) side /= 2;
  const PlaceLaunch each(device, dx.numel() / resize.across.input, resize.across.input);
  const Dim3 group = side == 1 ? each.group : Dim3{group_size(device)};
  resize_backward_kernel.get(device, g.dtype(), group, {side})
      .launch(side == 1 ? each.groups : Groups{ceil_div(dx.numel() * side * side, group.x)}, g, dx,
              resize.down, resize.across, Divisor(resize.down.input), each.places, dx.numel());
}

}  // namespace

Tensor upsample_bilinear2d(const Tensor& x, const BilinearOptions& options) {
  Call call(bilinear_op, {x}, options);
  const Resize resize = plan_resize(call, x.shape(), *options.size, options.align_corners);
  const Tensor& y = output_for_images(call, x, options.out,
                                      with_plane(x.shape(), resize.down.output, resize.across.output));
  if (is_channels_last(y)) {
    resize_channels(resize, channels_moved_last(call.input(x)), channels_moved_last(y));
  } else if (y.numel() > 0) {
    resize_planes(resize, call.contiguous(x), y);
  }
  return call.finish();
}

Tensor upsample_bilinear2d_backward(const Tensor& g, const BilinearBackwardOptions& options) {
  Call call(bilinear_backward_op, {g}, options);
  call.check_least_rank("g", g.shape(), 2);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const Integers size = options.size.is_set() ? options.size : Integers{g.size(-2), g.size(-1)};
  const Resize resize = plan_resize(call, shape, size, options.align_corners);
  call.check_shape(g, with_plane(shape, resize.down.output, resize.across.output));
  const Tensor& dx = output_for_images(call, g, options.out, shape);
  if (dx.numel() > 0)
    write_contiguous(dx, [&](const Tensor& result) { resize_backward(resize, call.contiguous(g), result); });
  return call.finish();
}

}  // namespace kernelry
