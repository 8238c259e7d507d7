#include "ops/convolution/layer.hpp"

namespace kernelry {
namespace {

struct Layer {
  /// For a transposed layer, the convolution whose input gradient it is.
  Convolution conv;
  Shape y;
};

void count_transposed_outputs(const Call& call, Window& window, int rank, const Integers& output_padding) {
  const auto extra = per_axis(call, "output_padding", output_padding, rank, 0);
  for (int a = 3 - rank; a < 3; ++a) {
    WindowAxis& axis = window[a];
    call.check(extra[a] < std::max(axis.stride, axis.dilation),
               "output_padding is {}, and must be less than the stride or the dilation", output_padding);
    call.check(axis.input < (std::int64_t{1} << 62) / axis.stride, "the result is too large");
    axis.output = axis.input;
    axis.input = axis.read_by(axis.output - 1, axis.taps - 1) + 1 - axis.padding + extra[a];
    call.check(axis.input > 0, "padding is {}, which leaves no result", axis.padding);
  }
}

Layer plan_layer(const Call& call, const Shape& x, const Shape& w, const LayerSettings& settings) {
  const LayerKind kind = settings.kind;
  const int rank = settings.rank;
  const int w_rank = kind == LayerKind::local ? 6 : rank + 2;
  call.check(x.size() == rank + 2, "x has shape {}, and must have {} dims", x, rank + 2);
  call.check(w.size() == w_rank, "w has shape {}, and must have {} dims", w, w_rank);
  call.check_size(x, call.dtype());
  call.check_size(w, call.dtype());

  Convolution conv{.images = x[0],
                   .groups = kind == LayerKind::depthwise ? w[0] : settings.groups,
                   .window = make_window(call, rank, x, w, settings.window),
                   .is_local = kind == LayerKind::local};
  if (settings.precision)
    conv.precision = static_cast<Precision>(call.choice("precision", *settings.precision));
  if (kind == LayerKind::depthwise) {
    conv.channels = 1;
    conv.filters = w[1];
  } else {
    const std::int64_t filters = w[w_rank - rank - 2];
    call.check(conv.groups > 0 && filters % conv.groups == 0,
               "groups is {}, and must be a positive divisor of the first size of w, whose shape is {}",
               conv.groups, w);
    conv.channels = w[w_rank - rank - 1];
    conv.filters = filters / conv.groups;
  }
  // With no filters, any number of groups divides them.
  const std::int64_t channels = call.scaled(conv.groups, conv.channels);
  const bool is_transposed = kind == LayerKind::transposed;
  const std::int64_t taken = is_transposed ? conv.groups * conv.filters : channels;
  call.check(x[1] == taken, "x has shape {}, and w of shape {} in {} groups takes {} channels", x, w,
             conv.groups, taken);

  if (is_transposed) {
    count_transposed_outputs(call, conv.window, rank, settings.output_padding);
    Shape y{x[0], channels};
    for (int a = 3 - rank; a < 3; ++a) y.push_back(conv.window[a].input);
    return {conv, y};
  }
  const auto& [depth, down, across] = conv.window;
  count_outputs(call, conv.window);
  call.check(!conv.is_local || (w[0] == down.output && w[1] == across.output),
             "w has shape {}, and must start with the result's height and width, {} and {}", w, down.output,
             across.output);
  Shape y = conv.window.with_outputs(x, rank);
  y[1] = conv.groups * conv.filters;
  return {conv, y};
}

/// The passes take a signal as an image of one row.
void run_layer(const ConvolutionPass& work) {
  if (work.x.rank() > 3) return run_pass(work);
  const auto as_image = [](const Tensor& it) { return it.reshape({it.size(0), it.size(1), 1, it.size(2)}); };
  run_pass({work.call, work.pass, work.conv, as_image(work.x), as_image(work.w), as_image(work.y), work.bias,
            work.is_transposed});
}

}  // namespace

Tensor layer_forward(const Operator& op, const Tensor& x, const Tensor& w, const Tensor& b,
                     const LayerSettings& settings) {
  Call call(op, {x, w, b}, settings.options);
  const Layer layer = plan_layer(call, x.shape(), w.shape(), settings);
  call.check_shape(b, {layer.y[1]});
  const Tensor& y = call.output_like(x, settings.out, layer.y, x.dtype());
  if (settings.kind == LayerKind::transposed) {
    run_layer(
        {call, Pass::input_gradient, layer.conv, y, call.input(w), call.input(x), call.contiguous(b), true});
  } else {
    run_layer({call, Pass::forward, layer.conv, call.input(x), call.input(w), y, call.contiguous(b), false});
  }
  return call.finish();
}

Tensor layer_backward_input(const Operator& op, const Tensor& g, const Tensor& w,
                            const LayerSettings& settings) {
  Call call(op, {g, w}, settings.options);
  const Shape shape = call.shape("input_shape", settings.gradient_shape);
  const Layer layer = plan_layer(call, shape, w.shape(), settings);
  call.check_shape(g, layer.y);
  const Tensor& dx = call.output_like(g, settings.out, shape, g.dtype());
  if (settings.kind == LayerKind::transposed) {
    run_layer({call, Pass::forward, layer.conv, call.input(g), call.input(w), dx, {}, true});
  } else {
    run_layer({call, Pass::input_gradient, layer.conv, dx, call.input(w), call.input(g), {}, false});
  }
  return call.finish();
}

Tensor layer_backward_weight(const Operator& op, const Tensor& g, const Tensor& x,
                             const LayerSettings& settings) {
  Call call(op, {g, x}, settings.options);
  const Shape shape = call.shape("weight_shape", settings.gradient_shape);
  const Layer layer = plan_layer(call, x.shape(), shape, settings);
  call.check_shape(g, layer.y);
  // The other kinds of weights are seen in other shapes, which only contiguous ones surely have.
  const bool is_reshaped = settings.kind == LayerKind::depthwise || settings.kind == LayerKind::local;
  const Tensor& dw = is_reshaped ? call.output(settings.out, shape, g.dtype(), Writes::contiguous)
                                 : call.output_like(x, settings.out, shape, g.dtype());
  const bool is_transposed = settings.kind == LayerKind::transposed;
  run_layer({call,
             Pass::weight_gradient,
             layer.conv,
             call.input(is_transposed ? g : x),
             dw,
             call.input(is_transposed ? x : g),
             {},
             is_transposed});
  return call.finish();
}

}  // namespace kernelry
