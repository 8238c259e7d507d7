// The operators that only move elements.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/ops/resampling.hpp>

#include "ops/resampling/rearrange.hpp"

namespace kernelry {
namespace {

const Operator& shuffle_op =
    declare(pixel_shuffle,
            {.name = "pixel_shuffle",
             .family = "resampling",
             .inputs = "x",
             .dtypes = any_dtype,
             .help = "x[..., C * factor * factor, H, W] as [..., C, H * factor, W * factor]."},
            {{"factor", &PixelShuffleOptions::factor}});
const Operator& shuffle_backward_op =
    declare(pixel_shuffle_backward,
            {.name = "pixel_shuffle_backward",
             .family = "resampling",
             .inputs = "g",
             .results = "dx",
             .dtypes = any_dtype,
             .help = "The gradient of pixel_shuffle, which is its inverse."},
            {{"factor", &PixelShuffleOptions::factor}});
const Operator& crop_op = declare(crop,
                                  {.name = "crop",
                                   .family = "resampling",
                                   .inputs = "x",
                                   .dtypes = any_dtype,
                                   .help = "A copy of a box that lies inside the last two dims."},
                                  {{"top", &CropOptions::top},
                                   {"left", &CropOptions::left},
                                   {"height", &CropOptions::height},
                                   {"width", &CropOptions::width}});
const Operator& cat_op = declare(cat,
                                 {.name = "cat",
                                  .aliases = "concat",
                                  .family = "resampling",
                                  .inputs = "tensors...",
                                  .dtypes = any_dtype,
                                  .help = "The tensors, joined along dim."},
                                 {{"dim", &CatOptions::dim}});

std::int64_t checked_factor(const Call& call, const PixelShuffleOptions& options) {
  call.check(*options.factor > 0, "factor is {}, and must be 1 or more", *options.factor);
  return *options.factor;
}

}  // namespace

Tensor pixel_shuffle(const Tensor& x, const PixelShuffleOptions& options) {
  Call call(shuffle_op, {x}, options);
  call.check_least_rank("x", x.shape(), 3);
  const std::int64_t factor = checked_factor(call, options);
  const std::int64_t area = call.scaled(factor, factor);
  call.check(x.size(-3) % area == 0, "x has {} channels, which is no multiple of factor squared, {}",
             x.size(-3), area);
  Shape shape = with_plane(x.shape(), call.scaled(x.size(-2), factor), call.scaled(x.size(-1), factor));
  shape[x.rank() - 3] /= area;
  const Tensor& y = output_for_images(call, x, options.out, shape);
  if (is_channels_last(y)) {
    const Tensor cells =
        channels_moved_last(call.input(x)).reshape({-1, x.size(3), shape[1], factor, factor});
    rearrange({cells.permute({0, 3, 1, 4, 2})}, channels_moved_last(y));
  } else if (y.numel() > 0) {
    const Tensor cells = call.contiguous(x).reshape({-1, factor, factor, x.size(-2), x.size(-1)});
    rearrange({cells.select(2, 0).permute({0, 2, 1, 3}), factor, x.size(-2) * x.size(-1)}, y);
  }
  return call.finish();
}

Tensor pixel_shuffle_backward(const Tensor& g, const PixelShuffleOptions& options) {
  Call call(shuffle_backward_op, {g}, options);
  call.check_least_rank("g", g.shape(), 3);
  const std::int64_t factor = checked_factor(call, options);
  call.check(g.size(-2) % factor == 0 && g.size(-1) % factor == 0,
             "g has shape {}, whose height and width must be multiples of factor, {}", g.shape(), factor);
  Shape shape = with_plane(g.shape(), g.size(-2) / factor, g.size(-1) / factor);
  shape[g.rank() - 3] = call.scaled(g.size(-3), call.scaled(factor, factor));
  const Tensor& dx = output_for_images(call, g, options.out, shape);
  if (is_channels_last(dx)) {
    const Tensor cells =
        channels_moved_last(call.input(g)).reshape({-1, factor, shape[3], factor, g.size(1)});
    rearrange({cells.permute({0, 2, 4, 1, 3})}, channels_moved_last(dx));
  } else if (dx.numel() > 0) {
    const Tensor cells = call.input(g).reshape({-1, dx.size(-2), factor, dx.size(-1), factor});
    rearrange({cells.permute({0, 2, 4, 1, 3})}, dx);
  }
  return call.finish();
}

Tensor crop(const Tensor& x, const CropOptions& options) {
  Call call(crop_op, {x}, options);
  call.check_least_rank("x", x.shape(), 2);
  const auto cut = [&](const Tensor& whole, int dim, const char* names, std::int64_t start,
                       std::int64_t length) {
    call.check(start >= 0 && length >= 0 && length <= whole.size(dim) - start,
               "{} are {} and {}, which do not lie inside x of shape {}", names, start, length, x.shape());
    return whole.slice(dim, start, start + length);
  };
  const Tensor rows = cut(call.input(x), -2, "top and height", *options.top, *options.height);
  const Tensor box = cut(rows, -1, "left and width", *options.left, *options.width);
  rearrange_images({box}, output_for_images(call, x, options.out, box.shape()));
  return call.finish();
}

Tensor cat(const std::vector<Tensor>& tensors, const CatOptions& options) {
  const std::vector<TensorRef> inputs(tensors.begin(), tensors.end());
  Call call(cat_op, {inputs.data(), inputs.size()}, options);
  Shape shape = tensors[0].shape();
  call.check(!shape.empty(), "scalars cannot be joined");
  const int dim = call.dim(options.dim, shape.size());
  std::int64_t total = 0;
  for (const Tensor& part : tensors) {
    if (part.rank() == shape.size()) shape[dim] = part.size(dim);
    call.check(part.shape() == shape, "tensors have shapes {} and {}, which may differ only along dim {}",
               tensors[0].shape(), part.shape(), dim);
    call.check(shape[dim] <= INT64_MAX - total, "the result is too large");
    total += shape[dim];
  }
  shape[dim] = total;

  const Tensor& y = call.output(options.out, shape, call.dtype());
  std::int64_t start = 0;
  for (const Tensor& part : tensors) {
    y.slice(dim, start, start + part.size(dim)).copy_from(part);
    start += part.size(dim);
  }
  return call.finish();
}

}  // namespace kernelry
