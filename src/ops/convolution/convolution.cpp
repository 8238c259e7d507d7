#include <kernelry/extend/declare.hpp>
#include <kernelry/ops/convolution.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/convolution/layer.hpp"

namespace kernelry {
namespace {

/// The attributes are those that the options have, and then `last`.
template <class Options>
const Operator& declare_layer(auto function, Description description, const auto&... last) {
  description.family = "convolution";
  const auto with = [&](const auto&... fields) -> const Operator& {
    return declare(function, description, {{"stride", &Options::stride}, fields..., last...});
  };
  using Field = OptionField;
  if constexpr (requires { &Options::precision; }) {
    return with(Field("padding", &Options::padding), Field("dilation", &Options::dilation),
                Field("groups", &Options::groups),
                Field("precision", &Options::precision, "full, tf32, winograd"));
  } else if constexpr (requires { &Options::output_padding; }) {
    return with(Field("padding", &Options::padding), Field("output_padding", &Options::output_padding),
                Field("dilation", &Options::dilation), Field("groups", &Options::groups));
  } else if constexpr (requires { &Options::padding; }) {
    return with(Field("padding", &Options::padding), Field("dilation", &Options::dilation));
  } else {
    return with();
  }
}

template <class Options>
using Gradient = Tensor (*)(const Tensor&, const Tensor&, const Options&);

struct LayerOperators {
  template <class Options, class InputOptions, class WeightOptions>
  LayerOperators(const std::string& name,
                 Tensor (*function)(const Tensor&, const Tensor&, const Tensor&, const Options&),
                 Gradient<InputOptions> for_input, Gradient<WeightOptions> for_weight, std::string_view help)
      : forward(declare_layer<Options>(function, {.name = name, .inputs = "x, w, b?", .help = help})),
        input(declare_layer<InputOptions>(for_input,
                                          {.name = name + "_backward_input",
                                           .inputs = "g, w",
                                           .results = "dx",
                                           .help = "The gradient of " + name + " for x."},
                                          OptionField("input_shape", &InputOptions::input_shape))),
        weight(declare_layer<WeightOptions>(for_weight,
                                            {.name = name + "_backward_weight",
                                             .inputs = "g, x",
                                             .results = "dw",
                                             .help = "The gradient of " + name + " for w."},
                                            OptionField("weight_shape", &WeightOptions::weight_shape))) {}

  const Operator& forward;
  const Operator& input;
  const Operator& weight;
};

const LayerOperators signal_ops("conv1d", with_bias(conv1d), conv1d_backward_input, conv1d_backward_weight,
                                "The cross-correlation of x[N, C, W] with w[O, C / groups, kw], plus b[O].");
const LayerOperators image_ops(
    "conv2d", with_bias(conv2d), conv2d_backward_input, conv2d_backward_weight,
    "The cross-correlation of x[N, C, H, W] with w[O, C / groups, kh, kw], plus b[O].");
const LayerOperators volume_ops(
    "conv3d", with_bias(conv3d), conv3d_backward_input, conv3d_backward_weight,
    "The cross-correlation of x[N, C, D, H, W] with w[O, C / groups, kd, kh, kw], plus b[O].");
const LayerOperators depthwise_ops(
    "depthwise_conv2d", with_bias(depthwise_conv2d), depthwise_conv2d_backward_input,
    depthwise_conv2d_backward_weight,
    "Each channel of x with its own M filters of w[C, M, kh, kw], plus b[C * M].");
const LayerOperators transposed_signal_ops(
    "conv_transpose1d", with_bias(conv_transpose1d), conv_transpose1d_backward_input,
    conv_transpose1d_backward_weight,
    "The transposed convolution of x with w[C, O / groups, kw], plus b[O].");
const LayerOperators transposed_image_ops(
    "conv_transpose2d", with_bias(conv_transpose2d), conv_transpose2d_backward_input,
    conv_transpose2d_backward_weight,
    "The transposed convolution of x with w[C, O / groups, kh, kw], plus b[O].");
const LayerOperators transposed_volume_ops(
    "conv_transpose3d", with_bias(conv_transpose3d), conv_transpose3d_backward_input,
    conv_transpose3d_backward_weight,
    "The transposed convolution of x with w[C, O / groups, kd, kh, kw], plus b[O].");
const LayerOperators local_ops(
    "locally_connected2d", with_bias(locally_connected2d), locally_connected2d_backward_input,
    locally_connected2d_backward_weight,
    "As conv2d, with w[Ho, Wo, O, C, kh, kw]: each output position has its own filters.");

const Operator& backward_bias_op = declare(
    conv_backward_bias, {.name = "conv_backward_bias",
                         .family = "convolution",
                         .inputs = "g",
                         .results = "db",
                         .help = "The gradient of any convolution for b: g summed over every dim but 1."});

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& w, const Tensor& b, const ConvOptions& options) {
  return layer_forward(signal_ops.forward, x, w, b, {LayerKind::plain, 1, options});
}

Tensor conv1d(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  return conv1d(x, w, Tensor(), options);
}

Tensor conv1d_backward_input(const Tensor& g, const Tensor& w, const ConvBackwardInputOptions& options) {
  return layer_backward_input(signal_ops.input, g, w, {LayerKind::plain, 1, options});
}

Tensor conv1d_backward_weight(const Tensor& g, const Tensor& x, const ConvBackwardWeightOptions& options) {
  return layer_backward_weight(signal_ops.weight, g, x, {LayerKind::plain, 1, options});
}

Tensor conv2d(const Tensor& x, const Tensor& w, const Tensor& b, const ConvOptions& options) {
  return layer_forward(image_ops.forward, x, w, b, {LayerKind::plain, 2, options});
}

Tensor conv2d(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  return conv2d(x, w, Tensor(), options);
}

Tensor conv2d_backward_input(const Tensor& g, const Tensor& w, const ConvBackwardInputOptions& options) {
  return layer_backward_input(image_ops.input, g, w, {LayerKind::plain, 2, options});
}

Tensor conv2d_backward_weight(const Tensor& g, const Tensor& x, const ConvBackwardWeightOptions& options) {
  return layer_backward_weight(image_ops.weight, g, x, {LayerKind::plain, 2, options});
}

Tensor conv3d(const Tensor& x, const Tensor& w, const Tensor& b, const ConvOptions& options) {
  return layer_forward(volume_ops.forward, x, w, b, {LayerKind::plain, 3, options});
}

Tensor conv3d(const Tensor& x, const Tensor& w, const ConvOptions& options) {
  return conv3d(x, w, Tensor(), options);
}

Tensor conv3d_backward_input(const Tensor& g, const Tensor& w, const ConvBackwardInputOptions& options) {
  return layer_backward_input(volume_ops.input, g, w, {LayerKind::plain, 3, options});
}

Tensor conv3d_backward_weight(const Tensor& g, const Tensor& x, const ConvBackwardWeightOptions& options) {
  return layer_backward_weight(volume_ops.weight, g, x, {LayerKind::plain, 3, options});
}

Tensor depthwise_conv2d(const Tensor& x, const Tensor& w, const Tensor& b,
                        const DepthwiseConvOptions& options) {
  return layer_forward(depthwise_ops.forward, x, w, b, {LayerKind::depthwise, 2, options});
}

Tensor depthwise_conv2d(const Tensor& x, const Tensor& w, const DepthwiseConvOptions& options) {
  return depthwise_conv2d(x, w, Tensor(), options);
}

Tensor depthwise_conv2d_backward_input(const Tensor& g, const Tensor& w,
                                       const DepthwiseConvBackwardInputOptions& options) {
  return layer_backward_input(depthwise_ops.input, g, w, {LayerKind::depthwise, 2, options});
}

Tensor depthwise_conv2d_backward_weight(const Tensor& g, const Tensor& x,
                                        const DepthwiseConvBackwardWeightOptions& options) {
  return layer_backward_weight(depthwise_ops.weight, g, x, {LayerKind::depthwise, 2, options});
}

Tensor conv_transpose1d(const Tensor& x, const Tensor& w, const Tensor& b,
                        const ConvTransposeOptions& options) {
  return layer_forward(transposed_signal_ops.forward, x, w, b, {LayerKind::transposed, 1, options});
}

Tensor conv_transpose1d(const Tensor& x, const Tensor& w, const ConvTransposeOptions& options) {
  return conv_transpose1d(x, w, Tensor(), options);
}

Tensor conv_transpose1d_backward_input(const Tensor& g, const Tensor& w,
                                       const ConvTransposeBackwardInputOptions& options) {
  return layer_backward_input(transposed_signal_ops.input, g, w, {LayerKind::transposed, 1, options});
}

Tensor conv_transpose1d_backward_weight(const Tensor& g, const Tensor& x,
                                        const ConvTransposeBackwardWeightOptions& options) {
  return layer_backward_weight(transposed_signal_ops.weight, g, x, {LayerKind::transposed, 1, options});
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& w, const Tensor& b,
                        const ConvTransposeOptions& options) {
  return layer_forward(transposed_image_ops.forward, x, w, b, {LayerKind::transposed, 2, options});
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& w, const ConvTransposeOptions& options) {
  return conv_transpose2d(x, w, Tensor(), options);
}

Tensor conv_transpose2d_backward_input(const Tensor& g, const Tensor& w,
                                       const ConvTransposeBackwardInputOptions& options) {
  return layer_backward_input(transposed_image_ops.input, g, w, {LayerKind::transposed, 2, options});
}

Tensor conv_transpose2d_backward_weight(const Tensor& g, const Tensor& x,
                                        const ConvTransposeBackwardWeightOptions& options) {
  return layer_backward_weight(transposed_image_ops.weight, g, x, {LayerKind::transposed, 2, options});
}

Tensor conv_transpose3d(const Tensor& x, const Tensor& w, const Tensor& b,
                        const ConvTransposeOptions& options) {
  return layer_forward(transposed_volume_ops.forward, x, w, b, {LayerKind::transposed, 3, options});
}

Tensor conv_transpose3d(const Tensor& x, const Tensor& w, const ConvTransposeOptions& options) {
  return conv_transpose3d(x, w, Tensor(), options);
}

Tensor conv_transpose3d_backward_input(const Tensor& g, const Tensor& w,
                                       const ConvTransposeBackwardInputOptions& options) {
  return layer_backward_input(transposed_volume_ops.input, g, w, {LayerKind::transposed, 3, options});
}

Tensor conv_transpose3d_backward_weight(const Tensor& g, const Tensor& x,
                                        const ConvTransposeBackwardWeightOptions& options) {
  return layer_backward_weight(transposed_volume_ops.weight, g, x, {LayerKind::transposed, 3, options});
}

Tensor locally_connected2d(const Tensor& x, const Tensor& w, const Tensor& b,
                           const LocallyConnectedOptions& options) {
  return layer_forward(local_ops.forward, x, w, b, {LayerKind::local, 2, options});
}

Tensor locally_connected2d(const Tensor& x, const Tensor& w, const LocallyConnectedOptions& options) {
  return locally_connected2d(x, w, Tensor(), options);
}

Tensor locally_connected2d_backward_input(const Tensor& g, const Tensor& w,
                                          const LocallyConnectedBackwardInputOptions& options) {
  return layer_backward_input(local_ops.input, g, w, {LayerKind::local, 2, options});
}

Tensor locally_connected2d_backward_weight(const Tensor& g, const Tensor& x,
                                           const LocallyConnectedBackwardWeightOptions& options) {
  return layer_backward_weight(local_ops.weight, g, x, {LayerKind::local, 2, options});
}

Tensor conv_backward_bias(const Tensor& g, const OutputOptions& options) {
  Call call(backward_bias_op, {g}, options);
  call.check_least_rank("g", g.shape(), 2);
  Shape dims{0};
  for (int d = 2; d < g.rank(); ++d) dims.push_back(d);
  sum(call.input(g), {.dim = dims, .out = call.output(options.out, {g.size(1)}, g.dtype())});
  return call.finish();
}

}  // namespace kernelry
