#include "ops/convolution/implicit_gemm.hpp"

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

#include "ops/convolution/im2col.hpp"
#include "ops/convolution/winograd.hpp"

namespace kernelry {
namespace {

Gemm::Description patch_gemm(std::string_view name, std::string_view file) {
  return {.module = "convolution",
          .name = name,
          .file = file,
          .constants = {{"IS_VOLUME", 1},
                        {"Z_TAPS", 2},
                        {"Y_TAPS", 3},
                        {"X_TAPS", 3},
                        {"Y_STRIDE", 1},
                        {"X_STRIDE", 1},
                        {"Y_DILATION", 1},
                        {"X_DILATION", 1},
                        {"W_PACKED", 1},
                        {"Y_PACKED", 1}}};
}

const Gemm forward_gemm(patch_gemm("correlate", "ops/convolution/correlate.kr"));
const Gemm weight_gemm(patch_gemm("backward_weight", "ops/convolution/backward_weight.kr"));

#include "ops/convolution/patches_plan.kr"

/// Each row of outputs is rounded up to whole runs of four.
PatchProblem patches_of(const Convolution& conv, const Tensor& y) {
  const Window& window = conv.window;
  PatchProblem problem{window,
                       {window.z.output, window.y.output, ceil_div(window.x.output, 4)},
                       {},
                       conv.groups,
                       conv.channels,
                       conv.filters};
  std::copy(y.strides().begin(), y.strides().end(), problem.y_strides);
  return problem;
}

std::int64_t columns_per_image(const PatchProblem& problem) {
  return problem.runs.z.value * problem.runs.y.value * problem.runs.x.value * 4;
}

bool holds_packs(const Tensor& tensor, std::int64_t row) {
  return row % 4 == 0 &&
         address_alignment(tensor) >= std::min<std::size_t>(4 * item_size(tensor.dtype()), 16);
}

/// The arguments lack their problem and constants. w and y stand for their gradients too.
void launch_patches(const Call& call, const Gemm& gemm, const Convolution& conv, const PatchProblem& problem,
                    const Tensor& w, const Tensor& y, Gemm::Arguments arguments) {
  const auto& [depth, down, across] = conv.window;
  const auto numbers = std::bit_cast<std::array<std::int64_t, sizeof problem / 8>>(problem);
  const std::array<std::int64_t, 10> constants{!conv.window.is_flat(),
                                               depth.taps,
                                               down.taps,
                                               across.taps,
                                               down.stride,
                                               across.stride,
                                               down.dilation,
                                               across.dilation,
                                               holds_packs(w, conv.features()),
                                               y.is_contiguous() && holds_packs(y, across.output)};
  arguments.problem = numbers;
  arguments.allows_tf32 = conv.precision == Precision::tf32;
  arguments.constants = {constants.data(), constants.size()};
  gemm.launch(call, arguments);
}

void correlate_implicitly(const Correlation& work) {
  const auto& [call, conv, x, w, bias, y] = work;
  const PatchProblem problem = patches_of(conv, y);
  launch_patches(
      call, forward_gemm, conv, problem, w, y,
      {.size = {conv.groups, conv.filters, conv.images * columns_per_image(problem), conv.features()},
       .a = w,
       .b = x,
       .bias = bias,
       .c = y,
       .a_along_k = true,
       .b_along_k = false});
}

void correlate_with_gradient_implicitly(const Call& call, const Convolution& conv, const Tensor& g,
                                        const Tensor& x, const Tensor& dw) {
  const auto& [depth, down, across] = conv.window;
  const Tensor y =
      g.reshape({conv.images, conv.groups * conv.filters, depth.output, down.output, across.output});
  const PatchProblem problem = patches_of(conv, y);
  launch_patches(
      call, weight_gemm, conv, problem, dw, y,
      {.size = {conv.groups, conv.filters, conv.features(), conv.images * columns_per_image(problem)},
       .a = y,
       .b = x,
       .bias = {},
       .c = dw,
       .a_along_k = true,
       .b_along_k = true});
}

const Variants<const Correlation&> correlation_variants(
    "correlation", {{"cpu", VariantKind::cpu,
                     [](const Correlation& it) { correlate_on_cpu(it.conv, it.x, it.w, it.bias, it.y); }},
                    {"winograd", VariantKind::portable, correlate_by_winograd, fits_winograd},
                    {"im2col", VariantKind::portable, correlate_by_im2col, fits_im2col},
                    {"implicit", VariantKind::portable, correlate_implicitly}});

const Variants<const Call&, const Convolution&, const Tensor&, const Tensor&, const Tensor&>
    gradient_variants("weight gradient",
                      {{"cpu", VariantKind::cpu,
                        [](const Call&, const auto&... rest) { correlate_with_gradient_on_cpu(rest...); }},
                       {"implicit", VariantKind::portable, correlate_with_gradient_implicitly}});

}  // namespace

void correlate(const Correlation& work) {
  const Convolution& conv = work.conv;
  const Shape sizes{conv.images,   conv.window.outputs(), conv.window.taps(),
                    conv.channels, conv.filters,          static_cast<int>(conv.precision)};
  correlation_variants.run({work.call.device(), work.call.dtype(), sizes}, work);
}

void correlate_with_gradient(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& x,
                             const Tensor& dw) {
  gradient_variants.run({call.device()}, call, conv, g, x, dw);
}

}  // namespace kernelry
