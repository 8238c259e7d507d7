// Adaptive pooling is resizing. Only where its windows are all alike does it suit the window engine.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/window.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/pooling.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/resampling/separable/separable.hpp"

namespace kernelry {
namespace {

const Operator& avg_op =
    declare(adaptive_avg_pool,
            {.name = "adaptive_avg_pool",
             .family = "pooling",
             .inputs = "x",
             .help = "The means of windows that cut the last one, two or three dims to size."},
            {{"size", &AdaptivePoolOptions::size}});
const Operator& max_op = declare(adaptive_max_pool,
                                 {.name = "adaptive_max_pool",
                                  .family = "pooling",
                                  .inputs = "x",
                                  .results = "y, indices",
                                  .help = "The greatest values of those windows that adaptive_avg_pool "
                                          "takes, and the first one's flat offset in the pooled dims."},
                                 {{"size", &AdaptiveMaxPoolOptions::size}});

const Operator& declare_gradient(auto function, Description description) {
  description.family = "pooling";
  description.results = "dx";
  return declare(function, description,
                 {{"input_shape", &AdaptivePoolBackwardOptions::input_shape},
                  {"size", &AdaptivePoolBackwardOptions::size}});
}

const Operator& avg_backward_op = declare_gradient(
    adaptive_avg_pool_backward,
    {.name = "adaptive_avg_pool_backward", .inputs = "g", .help = "The gradient of adaptive_avg_pool."});
const Operator& max_backward_op = declare_gradient(
    adaptive_max_pool_backward, {.name = "adaptive_max_pool_backward",
                                 .inputs = "g, index indices",
                                 .help = "The gradient of adaptive_max_pool, from its indices. One that is "
                                         "outside its own window is out of range."});

const KernelTemplate find_peaks(volume_kernel("pooling", "adaptive_max_pool", "separable/adaptive_max.kr"));
const KernelTemplate route_to_peaks(volume_kernel("pooling", "adaptive_max_pool_backward",
                                                  "separable/adaptive_max.kr"));

struct AdaptiveWindows {
  AdaptiveWindows(const Call& call, const Shape& input, const Integers& size)
      : shape(resized_shape(call, input, size, 0)),
        axes(size.size()),
        inputs(volume_of(input, axes)),
        outputs(volume_of(shape, axes)) {}

  /// The window engine's window, if they are all alike.
  std::optional<Window> uniform() const {
    Window window = Window::point();
    for (int a = 0; a < 3; ++a) {
      if (outputs[a] == 0 || inputs[a] % outputs[a] != 0) return std::nullopt;
      const std::int64_t taps = inputs[a] / outputs[a];
      window[a] = {.input = inputs[a], .output = outputs[a], .taps = taps, .stride = taps, .dilation = 1};
    }
    return window;
  }

  Filters means() const {
    Filters filters{};
    for (int a = 0; a < 3; ++a)
      filters.along[a] = {
          .input = inputs[a], .output = outputs[a], .taps = inputs[a] != outputs[a], .kind = AREA_FILTER};
    return filters;
  }

  /// As adaptive_max.kr takes it.
  std::int64_t extent() const { return (std::ranges::max(inputs) + 1) * (std::ranges::max(outputs) + 1); }

  Shape shape;
  int axes;
  std::array<std::int64_t, 3> inputs;
  std::array<std::int64_t, 3> outputs;
};

void average(const Call& call, const AdaptiveWindows& windows, Direction direction, const Tensor& source,
             const Tensor& target) {
  if (direction == Direction::forward && windows.outputs == std::array<std::int64_t, 3>{1, 1, 1}) {
    Shape dims;
    for (int d = -windows.axes; d < 0; ++d) dims.push_back(d);
    mean(source, {.dim = dims, .keepdim = true, .out = target});
  } else if (const std::optional<Window> window = windows.uniform()) {
    slide(call, {.rule = WindowRule::mean,
                 .window = *window,
                 .backward = direction == Direction::backward,
                 .source = source,
                 .target = target});
  } else if (source.numel() == 0) {
    full({.shape = target.shape(), .value = 0, .dtype = target.dtype(), .out = target});
  } else {
    apply_filters(call, windows.means(), windows.axes, direction, source, target);
  }
}

VolumeLaunch launch_between(const Tensor& source, const Tensor& target) {
  return {target.device(), source.shape(), target.shape(), source.size(3) / target.size(3)};
}

}  // namespace

Tensor adaptive_avg_pool(const Tensor& x, const AdaptivePoolOptions& options) {
  Call call(avg_op, {x}, options);
  const AdaptiveWindows windows(call, x.shape(), *options.size);
  average(call, windows, Direction::forward, call.input(x),
          call.output_like(x, options.out, windows.shape, x.dtype()));
  return call.finish();
}

Tensor adaptive_avg_pool_backward(const Tensor& g, const AdaptivePoolBackwardOptions& options) {
  Call call(avg_backward_op, {g}, options);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const AdaptiveWindows windows(call, shape, *options.size);
  call.check_shape(g, windows.shape);
  average(call, windows, Direction::backward, call.input(g),
          call.output_like(g, options.out, shape, g.dtype()));
  return call.finish();
}

Pooled adaptive_max_pool(const Tensor& x, const AdaptiveMaxPoolOptions& options) {
  Call call(max_op, {x}, options);
  const AdaptiveWindows windows(call, x.shape(), *options.size);
  const Tensor& y = call.output_like(x, options.out.y, windows.shape, x.dtype());
  const Tensor& indices = call.output_like(x, options.out.indices, windows.shape, DType::i64);
  if (const std::optional<Window> window = windows.uniform()) {
    slide(call, {.rule = WindowRule::indexed_maximum,
                 .window = *window,
                 .source = call.input(x),
                 .target = y,
                 .indices = indices});
  } else if (y.numel() > 0) {
    const VolumeLayout layout(x, y, windows.axes);
    const Tensor source = layout.read(call.input(x));
    layout.write(y, [&](const Tensor& target) {
      layout.write(indices, [&](const Tensor& places) {
        launch_between(source, target)(find_peaks, x.dtype(), source, target, places, windows.extent());
      });
    });
  }
  return call.finish<Pooled>();
}

Tensor adaptive_max_pool_backward(const Tensor& g, const Tensor& indices,
                                  const AdaptivePoolBackwardOptions& options) {
  Call call(max_backward_op, {g, indices}, options);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const AdaptiveWindows windows(call, shape, *options.size);
  call.check_shape(g, windows.shape);
  call.check_shape(indices, windows.shape);
  const Tensor& dx = call.output_like(g, options.out, shape, g.dtype());
  if (const std::optional<Window> window = windows.uniform()) {
    slide(call, {.rule = WindowRule::routed,
                 .window = *window,
                 .backward = true,
                 .source = call.input(g),
                 .target = dx,
                 .indices = call.input(indices)});
  } else if (dx.numel() > 0) {
    const VolumeLayout layout(g, dx, windows.axes);
    const Tensor source = layout.read(call.input(g));
    layout.write(dx, [&](const Tensor& target) {
      launch_between(source, target)(route_to_peaks, g.dtype(), source, layout.read(call.input(indices)),
                                     target, windows.extent());
    });
  }
  return call.finish();
}

}  // namespace kernelry
