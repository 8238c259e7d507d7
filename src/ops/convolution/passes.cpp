#include "ops/convolution/passes.hpp"

#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>

#include "ops/convolution/depthwise.hpp"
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

/// [images, groups * planes, depth, height, width].
Tensor as_volumes(const Tensor& tensor, const Convolution& conv, std::int64_t planes,
                  std::int64_t WindowAxis::*size) {
  const auto& [z, y, x] = conv.window;
  return tensor.reshape({conv.images, conv.groups * planes, z.*size, y.*size, x.*size});
}

void correlate_phase(const Call& call, const Convolution& conv, const std::array<Phase, 3>& phases,
                     const Tensor& g, const Tensor& w, const Tensor& bias, Tensor dx) {
  Convolution part = conv;
  std::swap(part.channels, part.filters);
  const auto& [z, y, x] = conv.window;
  const Tensor all = w.reshape({conv.groups, conv.filters, conv.channels, z.taps, y.taps, x.taps})
                         .permute({0, 2, 1, 3, 4, 5});
  Shape shape = all.shape();
  Shape strides = all.strides();
  std::int64_t offset = 0;
  for (int a = 0; a < 3; ++a) {
    const Phase& phase = phases[a];
    part.window[a] = phase.correlation;
    shape[3 + a] = phase.correlation.taps;
    offset += phase.last_tap * strides[3 + a];
    strides[3 + a] *= -phase.tap_step;
    dx = dx.slice(2 + a, phase.first_input, dx.size(2 + a), conv.window[a].stride);
  }
  correlate({call, part, g, as_strided(all, shape, strides, offset).contiguous(), bias, dx});
}

void correlate_phases(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& w,
                      const Tensor& bias, const Tensor& dx) {
  const Tensor volumes = as_volumes(dx, conv, conv.channels, &WindowAxis::input);
  std::array<std::vector<Phase>, 3> phases;
  bool reaches_all = true;
  for (int a = 0; a < 3; ++a) {
    const WindowAxis& axis = conv.window[a];
    phases[a] = phases_of(axis);
    reaches_all &= std::ssize(phases[a]) == std::min(axis.stride, axis.input);
  }
  if (!reaches_all && bias) volumes.copy_from(bias.reshape({-1, 1, 1, 1}));
  if (!reaches_all && !bias) full({.shape = dx.shape(), .value = 0, .dtype = dx.dtype(), .out = dx});
  for (const Phase& z : phases[0]) {
    for (const Phase& y : phases[1]) {
      for (const Phase& x : phases[2]) correlate_phase(call, conv, {z, y, x}, g, w, bias, volumes);
    }
  }
}

void run_as_gemm(const ConvolutionPass& work) {
  const auto& [call, pass, conv, x, w, y, bias, is_transposed] = work;
  switch (pass) {
    case Pass::forward:
      return correlate({call, conv, x, w, bias, as_volumes(y, conv, conv.filters, &WindowAxis::output)});
    case Pass::input_gradient: return correlate_phases(call, conv, y, w, bias, x);
    case Pass::weight_gradient: return correlate_with_gradient(call, conv, y, x, w);
  }
}

[[maybe_unused]] const bool has_variants = [] {
  const auto& variants = convolution_variants();
  variants.add({"depthwise_cpu", VariantKind::cpu, run_depthwise_on_cpu, fits_depthwise_on_cpu});
  variants.add({"depthwise", VariantKind::portable, run_depthwise, fits_depthwise});
  variants.add({"local", VariantKind::portable, run_locally,
                [](const ConvolutionPass& work) { return fit_if(work.conv.is_local); }});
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
