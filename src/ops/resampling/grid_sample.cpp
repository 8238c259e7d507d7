#include <kernelry/extend/accumulator.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/ops/resampling.hpp>

namespace kernelry {
namespace {

#include "ops/resampling/grid_sample_plan.kr"

template <class Options>
const Operator& declare_sampling(auto function, Description description) {
  description.family = "resampling";
  return declare(function, description,
                 {{"mode", &Options::mode, "linear, nearest, cubic"},
                  {"padding", &Options::padding, "zeros, border, reflection"},
                  {"align_corners", &Options::align_corners}});
}

const Operator& grid_sample_op = declare_sampling<GridSampleOptions>(
    grid_sample, {.name = "grid_sample",
                  .inputs = "x, grid",
                  .help = "The values of x[N, C, H, W] at grid[N, Ho, Wo, 2], which is (x, y) from -1 to 1, "
                          "or the same of volumes."});
const Operator& grid_sample_backward_op = declare_sampling<GridSampleBackwardOptions>(
    grid_sample_backward,
    {.name = "grid_sample_backward",
     .inputs = "g, x, grid",
     .results = "dx, dgrid",
     .help = "The gradients of grid_sample. Points add to dx in an order that varies from run to run."});

KernelTemplate::Description sampling_kernel(const char* name) {
  return {.module = "resampling",
          .operation = name,
          .file = "ops/resampling/grid_sample.kr",
          .entry_point = name,
          .dtypes = floats.list(),
          .constants = {{"AXES", 2}, {"MODE", CUBIC_SAMPLES}}};
}

const KernelTemplate sample_points(sampling_kernel("grid_sample"));
const KernelTemplate spread_points(sampling_kernel("grid_sample_backward"));

/// The tensor's channels or coordinates are along dim 1 or along its last.
GridStrides strides_of(const Tensor& tensor, int channel_dim) {
  const int width_dim = tensor.rank() - (channel_dim == 1 ? 1 : 2);
  GridStrides strides{.item = tensor.strides()[0], .channel = tensor.strides()[channel_dim]};
  for (int a = 0; a < tensor.rank() - 2; ++a) strides.along[a] = tensor.strides()[width_dim - a];
  return strides;
}

GridStrides image_strides(const Tensor& image) { return strides_of(image, 1); }
GridStrides grid_strides(const Tensor& grid) { return strides_of(grid, grid.rank() - 1); }

struct Sampler {
  /// x and the grid are on the call's device.
  Sampler(const Call& call, const Tensor& x, const Tensor& grid, const auto& options)
      : axes(x.rank() - 2), mode(call.choice("mode", options.mode)) {
    call.check(axes == 2 || axes == 3, "x has shape {}, and must have four or five dims", x.shape());
    call.check(
        grid.rank() == x.rank() && grid.size(0) == x.size(0) && grid.size(-1) == axes,
        "grid has shape {}, and for x of shape {} must have {} dims, the first of {} and the last of {}",
        grid.shape(), x.shape(), x.rank(), x.size(0), axes);
    call.check(axes == 2 || mode != CUBIC_SAMPLES,
               "mode is 'cubic', so x must have four dims, and has shape {}", x.shape());
    shape = {x.size(0), x.size(1)};
    sampling = {.count = grid.numel() / axes,
                .channels = x.size(1),
                .x = image_strides(x),
                .grid = grid_strides(grid),
                .outside = call.choice("padding", options.padding),
                .aligns_corners = options.align_corners};
    for (int a = 0; a < axes; ++a) {
      call.check(x.size(-1 - a) > 0, "x has shape {}, and so no pixels", x.shape());
      shape.push_back(grid.size(1 + a));
      sampling.pixels[a] = x.size(-1 - a);
      sampling.points[a] = grid.size(-2 - a);
    }
  }

  void launch(const Call& call, const KernelTemplate& kernel, const auto&... tensors) const {
    if (sampling.count == 0) return;
    kernel.get(call.device(), call.dtype(), {group_size(call.device(), 128)}, {axes, mode})
        .launch(Items{sampling.count}, tensors..., sampling);
  }

  int axes;
  int mode;
  /// Of the forward result.
  Shape shape;
  Sampling sampling{};
};

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  Call call(grid_sample_op, {x, grid}, options);
  const Tensor& pixels = call.input(x);
  const Tensor& points = call.input(grid);
  Sampler sampler(call, pixels, points, options);
  const Tensor& y = call.output_like(x, options.out, sampler.shape, x.dtype());
  sampler.sampling.y = image_strides(y);
  sampler.launch(call, sample_points, pixels, points, y);
  return call.finish();
}

GridSampleGradients grid_sample_backward(const Tensor& g, const Tensor& x, const Tensor& grid,
                                         const GridSampleBackwardOptions& options) {
  Call call(grid_sample_backward_op, {g, x, grid}, options);
  const Tensor& gradient = call.input(g);
  const Tensor& pixels = call.input(x);
  const Tensor& points = call.input(grid);
  Sampler sampler(call, pixels, points, options);
  call.check_shape(g, sampler.shape);
  const Tensor& dx = call.output_like(x, options.out.dx, x.shape(), x.dtype());
  const Tensor& dgrid = call.output_like(grid, options.out.dgrid, grid.shape(), x.dtype());
  const Accumulator total(dx, {});
  sampler.sampling.y = image_strides(gradient);
  sampler.sampling.dx = image_strides(total.sums());
  sampler.sampling.dgrid = grid_strides(dgrid);
  sampler.launch(call, spread_points, gradient, pixels, points, total.sums(), dgrid);
  total.round_to_result();
  return call.finish<GridSampleGradients>();
}

}  // namespace kernelry
