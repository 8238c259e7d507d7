#include <kernelry/ops/resampling.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/window.hpp>

#include "ops/resampling/rearrange.hpp"

namespace kernelry {
namespace {

const Operator& nearest_op = declare(upsample_nearest2d,
                                     {.name = "upsample_nearest2d",
                                      .family = "resampling",
                                      .inputs = "x",
                                      .dtypes = any_dtype,
                                      .help = "Repeats each pixel scale times along the last two dims."},
                                     {{"scale", &NearestOptions::scale}});
const Operator& nearest_backward_op = declare(upsample_nearest2d_backward,
                                              {.name = "upsample_nearest2d_backward",
                                               .family = "resampling",
                                               .inputs = "g",
                                               .results = "dx",
                                               .help = "The gradient of upsample_nearest2d."},
                                              {{"scale", &NearestOptions::scale}});

}  // namespace

Tensor upsample_nearest2d(const Tensor& x, const NearestOptions& options) {
  Call call(nearest_op, {x}, options);
  call.check_least_rank("x", x.shape(), 2);
  const auto scale = per_axis(call, "scale", *options.scale, 2, 1);
  const Shape shape =
      with_plane(x.shape(), call.scaled(x.size(-2), scale[1]), call.scaled(x.size(-1), scale[2]));
  const Tensor& y = output_for_images(call, x, options.out, shape);
  if (is_channels_last(y)) {
    const Tensor pixels = channels_moved_last(call.input(x)).reshape({-1, 1, x.size(3), 1, x.size(1)});
    const Shape repeated{pixels.size(0), scale[1], x.size(3), scale[2], x.size(1)};
    channels_moved_last(y).reshape(repeated).copy_from(pixels);
  } else if (y.numel() > 0) {
    const Tensor rows = call.input(x).reshape({-1, 1, x.size(-1)});
    rearrange({rows.expand({rows.size(0), scale[1], x.size(-1)}), scale[2]}, y);
  }
  return call.finish();
}

Tensor upsample_nearest2d_backward(const Tensor& g, const NearestOptions& options) {
  Call call(nearest_backward_op, {g}, options);
  call.check_least_rank("g", g.shape(), 2);
  const auto scale = per_axis(call, "scale", *options.scale, 2, 1);
  Window window = Window::point();
  for (int a = 1; a < 3; ++a) {
    const std::int64_t size = g.size(a - 3);
    call.check(size % scale[a] == 0, "g has shape {}, whose height and width must be multiples of scale, {}",
               g.shape(), *options.scale);
    window[a] = {
        .input = size, .output = size / scale[a], .taps = scale[a], .stride = scale[a], .dilation = 1};
  }
  const Tensor& dx = call.output_like(g, options.out, window.with_outputs(g.shape(), 2), g.dtype());
  slide(call, {.rule = WindowRule::sum, .window = window, .source = call.input(g), .target = dx});
  return call.finish();
}

}  // namespace kernelry
