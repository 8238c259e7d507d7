// Convolution: cross-correlation with zero padding. Signals are NCW, images NCHW, and volumes NCDHW. A
// window attribute is one integer, or one for each axis.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct ConvOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  /// "full"; "tf32" to allow f32 operands to be rounded to TF32; or "winograd" to allow Winograd's algorithm,
  /// whose error follows the largest values near an output.
  std::string precision = "full";
  Tensor out;
};

struct ConvBackwardInputOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  std::string precision = "full";
  Required<Integers> input_shape;
  Tensor out;
};

struct ConvBackwardWeightOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  std::string precision = "full";
  Required<Integers> weight_shape;
  Tensor out;
};

/// w is [O, C / groups, kw], and b is [O].
KERNELRY_API Tensor conv1d(const Tensor& x, const Tensor& w, const Tensor& b,
                           const ConvOptions& options = {});
KERNELRY_API Tensor conv1d(const Tensor& x, const Tensor& w, const ConvOptions& options = {});
KERNELRY_API Tensor conv1d_backward_input(const Tensor& g, const Tensor& w,
                                          const ConvBackwardInputOptions& options);
KERNELRY_API Tensor conv1d_backward_weight(const Tensor& g, const Tensor& x,
                                           const ConvBackwardWeightOptions& options);

/// w is [O, C / groups, kh, kw], and b is [O].
KERNELRY_API Tensor conv2d(const Tensor& x, const Tensor& w, const Tensor& b,
                           const ConvOptions& options = {});
KERNELRY_API Tensor conv2d(const Tensor& x, const Tensor& w, const ConvOptions& options = {});
KERNELRY_API Tensor conv2d_backward_input(const Tensor& g, const Tensor& w,
                                          const ConvBackwardInputOptions& options);
KERNELRY_API Tensor conv2d_backward_weight(const Tensor& g, const Tensor& x,
                                           const ConvBackwardWeightOptions& options);

/// w is [O, C / groups, kd, kh, kw], and b is [O].
KERNELRY_API Tensor conv3d(const Tensor& x, const Tensor& w, const Tensor& b,
                           const ConvOptions& options = {});
KERNELRY_API Tensor conv3d(const Tensor& x, const Tensor& w, const ConvOptions& options = {});
KERNELRY_API Tensor conv3d_backward_input(const Tensor& g, const Tensor& w,
                                          const ConvBackwardInputOptions& options);
KERNELRY_API Tensor conv3d_backward_weight(const Tensor& g, const Tensor& x,
                                           const ConvBackwardWeightOptions& options);

struct DepthwiseConvOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  Tensor out;
};

struct DepthwiseConvBackwardInputOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  Required<Integers> input_shape;
  Tensor out;
};

struct DepthwiseConvBackwardWeightOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  Required<Integers> weight_shape;
  Tensor out;
};

/// w is [C, M, kh, kw]: each channel has M filters of its own. b is [C * M].
KERNELRY_API Tensor depthwise_conv2d(const Tensor& x, const Tensor& w, const Tensor& b,
                                     const DepthwiseConvOptions& options = {});
KERNELRY_API Tensor depthwise_conv2d(const Tensor& x, const Tensor& w,
                                     const DepthwiseConvOptions& options = {});
KERNELRY_API Tensor depthwise_conv2d_backward_input(const Tensor& g, const Tensor& w,
                                                    const DepthwiseConvBackwardInputOptions& options);
KERNELRY_API Tensor depthwise_conv2d_backward_weight(const Tensor& g, const Tensor& x,
                                                     const DepthwiseConvBackwardWeightOptions& options);

struct ConvTransposeOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers output_padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  Tensor out;
};

struct ConvTransposeBackwardInputOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers output_padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  Required<Integers> input_shape;
  Tensor out;
};

struct ConvTransposeBackwardWeightOptions {
  Integers stride = 1;
  Integers padding = 0;
  Integers output_padding = 0;
  Integers dilation = 1;
  std::int64_t groups = 1;
  Required<Integers> weight_shape;
  Tensor out;
};

/// w is [C, O / groups, kw], and b is [O].
KERNELRY_API Tensor conv_transpose1d(const Tensor& x, const Tensor& w, const Tensor& b,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose1d(const Tensor& x, const Tensor& w,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose1d_backward_input(const Tensor& g, const Tensor& w,
                                                    const ConvTransposeBackwardInputOptions& options);
KERNELRY_API Tensor conv_transpose1d_backward_weight(const Tensor& g, const Tensor& x,
                                                     const ConvTransposeBackwardWeightOptions& options);

/// w is [C, O / groups, kh, kw], and b is [O].
KERNELRY_API Tensor conv_transpose2d(const Tensor& x, const Tensor& w, const Tensor& b,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose2d(const Tensor& x, const Tensor& w,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose2d_backward_input(const Tensor& g, const Tensor& w,
                                                    const ConvTransposeBackwardInputOptions& options);
KERNELRY_API Tensor conv_transpose2d_backward_weight(const Tensor& g, const Tensor& x,
                                                     const ConvTransposeBackwardWeightOptions& options);

/// w is [C, O / groups, kd, kh, kw], and b is [O].
KERNELRY_API Tensor conv_transpose3d(const Tensor& x, const Tensor& w, const Tensor& b,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose3d(const Tensor& x, const Tensor& w,
                                     const ConvTransposeOptions& options = {});
KERNELRY_API Tensor conv_transpose3d_backward_input(const Tensor& g, const Tensor& w,
                                                    const ConvTransposeBackwardInputOptions& options);
KERNELRY_API Tensor conv_transpose3d_backward_weight(const Tensor& g, const Tensor& x,
                                                     const ConvTransposeBackwardWeightOptions& options);

struct LocallyConnectedOptions {
  Integers stride = 1;
  Tensor out;
};

struct LocallyConnectedBackwardInputOptions {
  Integers stride = 1;
  Required<Integers> input_shape;
  Tensor out;
};

struct LocallyConnectedBackwardWeightOptions {
  Integers stride = 1;
  Required<Integers> weight_shape;
  Tensor out;
};

/// w is [Ho, Wo, O, C, kh, kw]: each output position has filters of its own. b is [O].
KERNELRY_API Tensor locally_connected2d(const Tensor& x, const Tensor& w, const Tensor& b,
                                        const LocallyConnectedOptions& options = {});
KERNELRY_API Tensor locally_connected2d(const Tensor& x, const Tensor& w,
                                        const LocallyConnectedOptions& options = {});
KERNELRY_API Tensor locally_connected2d_backward_input(const Tensor& g, const Tensor& w,
                                                       const LocallyConnectedBackwardInputOptions& options);
KERNELRY_API Tensor locally_connected2d_backward_weight(const Tensor& g, const Tensor& x,
                                                        const LocallyConnectedBackwardWeightOptions& options);

/// g summed over every dim but 1: the bias's gradient, for any of these.
KERNELRY_API Tensor conv_backward_bias(const Tensor& g, const OutputOptions& options = {});

}  // namespace kernelry
