// From a convolution operator's shapes and attributes to its geometry, with the checks of both.
#pragma once

#include "ops/convolution/passes.hpp"

namespace kernelry {

enum class LayerKind { plain, depthwise, transposed, local };

/// Every attribute that any of the operators has.
struct LayerSettings {
  template <class Options>
  LayerSettings(LayerKind kind, int rank, const Options& options)
      : kind(kind), rank(rank), window{options.stride}, out(options.out), options(options) {
    if constexpr (requires { options.padding; }) window = {options.stride, options.padding, options.dilation};
    if constexpr (requires { options.output_padding; }) output_padding = options.output_padding;
    if constexpr (requires { options.groups; }) groups = options.groups;
    if constexpr (requires { options.precision; }) precision = options.precision;
    if constexpr (requires { options.input_shape; }) gradient_shape = *options.input_shape;
    if constexpr (requires { options.weight_shape; }) gradient_shape = *options.weight_shape;
  }

  LayerKind kind;
  /// Of the window.
  int rank;
  WindowAttributes window;
  Integers output_padding = 0;
  std::int64_t groups = 1;
  std::optional<std::string_view> precision;
  Integers gradient_shape;
  const Tensor& out;
  OptionsRef options;
};

Tensor layer_forward(const Operator& op, const Tensor& x, const Tensor& w, const Tensor& b,
                     const LayerSettings& settings);
Tensor layer_backward_input(const Operator& op, const Tensor& g, const Tensor& w,
                            const LayerSettings& settings);
Tensor layer_backward_weight(const Operator& op, const Tensor& g, const Tensor& x,
                             const LayerSettings& settings);

}  // namespace kernelry
