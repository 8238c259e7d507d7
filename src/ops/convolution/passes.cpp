#include "ops/convolution/passes.hpp"

#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>

#include "ops/convolution/depthwise.hpp"
#include "ops/convolution/folding.hpp"
#include "ops/convolution/implicit_gemm.hpp"
#include "ops/convolution/local.hpp"

namespace kernelry {
namespace {

/// The inputs along an axis that are a whole number of strides apart. The same taps reach them all, so their
/// gradient is a correlation of g with those taps, last one first, and with a stride of 1.
struct Phase {
  std::int64_t first_input;
  std::int64_t last_tap;
  std::int64_t tap_step;
  WindowAxis correlation;
};

/// Those that have both inputs and taps.
std::vector<Phase> phases_of(const WindowAxis& axis) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t tap_step = axis.stride / common;
  std::vector<Phase> phases;
  for (std::int64_t last_tap = axis.taps - 1; last_tap >= std::max<std::int64_t>(axis.taps - tap_step, 0);
       --last_tap) {
    const std::int64_t read = axis.read_by(0, last_tap);
    const std::int64_t first_input = (read % axis.stride + axis.stride) % axis.stride;
    if (first_input >= axis.input) continue;
    phases.push_back({first_input,
                      last_tap,
                      tap_step,
                      {.input = axis.output,
                       .output = ceil_div(axis.input - first_input, axis.stride),
                       .taps = last_tap / tap_step + 1,
                       .stride = 1,
                       .padding = (read - first_input) / axis.stride,
                       .dilation = axis.dilation / common}});
  }
  return phases;
}

/// An image, or its filters, as a volume of one slice.
Tensor as_volumes(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  return tensor.rank() == 5 ? tensor : tensor.reshape({shape[0], shape[1], 1, shape[2], shape[3]});
}

/// [groups * filters, channels, depth, height, width], which a depthwise layer's weights are not.
Tensor as_filters(const Tensor& w, const Convolution& conv) {
  const auto& [z, y, x] = conv.window;
  return w.reshape({conv.groups * conv.filters, conv.channels, z.taps, y.taps, x.taps});
}

/// The same with each group's filters and channels swapped.
Tensor turned(const Tensor& filters, const Convolution& conv) {
  const auto& [z, y, x] = conv.window;
  return filters.reshape({conv.groups, conv.filters, conv.channels, z.taps, y.taps, x.taps})
      .permute({0, 2, 1, 3, 4, 5})
      .reshape({conv.groups * conv.channels, conv.filters, z.taps, y.taps, x.taps});
}

void correlate_phase(const Call& call, const Convolution& conv, const std::array<Phase, 3>& phases,
                     const Tensor& g, const Tensor& w, const Tensor& bias, Tensor dx) {
  Convolution part = conv;
  std::swap(part.channels, part.filters);
  Shape shape = w.shape();
  Shape strides = w.strides();
  std::int64_t offset = 0;
  for (int a = 0; a < 3; ++a) {
    const Phase& phase = phases[a];
    part.window[a] = phase.correlation;
    shape[2 + a] = phase.correlation.taps;
    offset += phase.last_tap * strides[2 + a];
    strides[2 + a] *= -phase.tap_step;
    dx = dx.slice(2 + a, phase.first_input, dx.size(2 + a), conv.window[a].stride);
  }
  correlate({call, part, g, as_strided(w, shape, strides, offset), bias, dx});
}

void correlate_phases(const Call& call, const Convolution& conv, Tensor g, const Tensor& w,
                      const Tensor& bias, const Tensor& dx) {
  std::array<std::vector<Phase>, 3> phases;
  bool reaches_all = true;
  for (int a = 0; a < 3; ++a) {
    const WindowAxis& axis = conv.window[a];
    phases[a] = phases_of(axis);
    reaches_all &= std::ssize(phases[a]) == std::min(axis.stride, axis.input);
  }
  if (!reaches_all && bias) dx.copy_from(bias.reshape({-1, 1, 1, 1}));
  if (!reaches_all && !bias) full({.shape = dx.shape(), .value = 0, .dtype = dx.dtype(), .out = dx});
  // Each phase would copy it.
  if (phases[0].size() * phases[1].size() * phases[2].size() > 1) {
    const bool wants_channels = !call.device().is_cpu() && conv.filters * item_size(g.dtype()) % 16 == 0;
    g = !wants_channels ? g.contiguous() : is_channels_last(g) ? g : channels_last_copy(g, conv.groups);
  }
  for (const Phase& z : phases[0]) {
    for (const Phase& y : phases[1]) {
      for (const Phase& x : phases[2]) correlate_phase(call, conv, {z, y, x}, g, w, bias, dx);
    }
  }
}

void run_as_gemm(const ConvolutionPass& work) {
  const Convolution& conv = work.conv;
  const Tensor x = as_volumes(work.x);
  const Tensor y = as_volumes(work.y);
  const Tensor w = as_filters(work.w, conv);
  switch (work.pass) {
    case Pass::forward: return correlate({work.call, conv, x, w, work.bias, y});
    case Pass::input_gradient: return correlate_phases(work.call, conv, y, turned(w, conv), work.bias, x);
    case Pass::weight_gradient: return correlate_with_gradient(work.call, conv, y, x, w);
  }
}

void run_folded(const ConvolutionPass& work) {
  const Convolution conv = folded(work.conv);
  const Tensor x = fold_input(as_volumes(work.x), work.conv.window[2]);
  const Tensor y = as_volumes(work.y);
  const Tensor w = as_filters(work.w, work.conv).permute({0, 2, 3, 4, 1});
  const auto fold = [&](const Tensor& filters) {
    return filters.reshape({w.size(0), w.size(1), w.size(2), 1, conv.channels}).permute({0, 4, 1, 2, 3});
  };
  if (work.pass == Pass::forward) return correlate({work.call, conv, x, fold(w), work.bias, y});
  write_contiguous(w, [&](const Tensor& dw) { correlate_with_gradient(work.call, conv, y, x, fold(dw)); });
}

/// A 1x1 layer of channels-last images is a plain matmul, for which Hopper has a faster kernel.
Fit fits_matmul(const ConvolutionPass& work) {
  const Convolution& conv = work.conv;
  const Device device = work.call.device();
  return fit_if(!conv.is_local && conv.groups == 1 && conv.window.is_pointwise() && work.x.numel() > 0 &&
                    work.y.numel() > 0 && work.w.is_contiguous() &&
                    channels_moved_last(work.x).is_contiguous() &&
                    channels_moved_last(work.y).is_contiguous(),
                is_hopper(device) && item_size(work.call.dtype()) == 2);
}

void run_as_matmul(const ConvolutionPass& work) {
  const Convolution& conv = work.conv;
  const Tensor x = channels_moved_last(work.x).reshape({-1, conv.channels});
  const Tensor y = channels_moved_last(work.y).reshape({-1, conv.filters});
  const Tensor w = work.w.reshape({conv.filters, conv.channels});
  const MatmulSettings settings{conv.precision == Precision::tf32 ? MatmulPrecision::tf32
                                                                  : MatmulPrecision::full};
  switch (work.pass) {
    case Pass::forward: return multiply(work.call, x, swap_last_two(w), work.bias, y, settings);
    case Pass::input_gradient: return multiply(work.call, y, w, work.bias, x, settings);
    case Pass::weight_gradient: return multiply(work.call, swap_last_two(y), x, {}, w, settings);
  }
}

[[maybe_unused]] const bool has_variants = [] {
  const auto& variants = convolution_variants();
  variants.add({"depthwise", VariantKind::portable, run_depthwise, fits_depthwise});
  variants.add({"local", VariantKind::portable,
                [](const ConvolutionPass& work) { run_contiguous(work, run_locally); },
                [](const ConvolutionPass& work) { return fit_if(work.conv.is_local); }});
  variants.add({"folded", VariantKind::portable, run_folded, fits_folded});
  variants.add({"matmul", VariantKind::portable, run_as_matmul, fits_matmul});
  variants.add({"gemm", VariantKind::portable, run_as_gemm,
                [](const ConvolutionPass& work) { return fit_if(!work.conv.is_local); }});
  return true;
}();

}  // namespace

void run_pass(const ConvolutionPass& work) {
  const auto& [call, pass, conv, x, w, y, bias, is_transposed] = work;
  if ((pass == Pass::forward ? y : pass == Pass::input_gradient ? x : w).numel() == 0) return;
  const int options = 4 * static_cast<int>(pass) + 2 * bool(bias) + (conv.precision == Precision::tf32);
  convolution_variants().run({call.device(),
                              call.dtype(),
                              {conv.images, conv.groups, conv.channels, conv.filters, x.numel(), y.numel(),
                               w.numel(), 1 << options}},
                             work);
}

}  // namespace kernelry
