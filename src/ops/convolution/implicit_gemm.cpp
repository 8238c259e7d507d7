#include "ops/convolution/implicit_gemm.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/views.hpp>

#include "ops/convolution/winograd.hpp"

namespace kernelry {
namespace {

#include "ops/convolution/patches_plan.kr"

const Gemm forward_gemm({.module = "convolution",
                         .name = "correlate",
                         .file = "ops/convolution/correlate.kr",
                         .constants = {
                             {"IS_VOLUME", 1}, {"FILTERS_FIRST", 0}, KernelTemplate::presence_of("bias")}});
const Gemm weight_gemm({.module = "convolution",
                        .name = "backward_weight",
                        .file = "ops/convolution/backward_weight.kr",
                        .constants = {{"IS_VOLUME", 1}}});

/// The dims along which a tensor of five may hold packs.
enum Along { outer, channels, pixels };

/// Whether each group's part of the dim is whole packs. A plane's pixels count as one dim, if they are
/// contiguous.
bool has_packs(const Tensor& tensor, Along along, std::int64_t groups, std::int64_t count = 0) {
  if (count == 0) count = 16 / static_cast<std::int64_t>(item_size(tensor.dtype()));
  if (along != pixels) return tensor.size(along) / groups % count == 0 && holds_packs(tensor, along, count);
  Shape sizes{tensor.size(2), tensor.size(3), tensor.size(4)};
  Shape strides{tensor.strides()[2], tensor.strides()[3], tensor.strides()[4]};
  collapse_dims(sizes, {&strides, 1});
  return sizes.size() == 1 && tensor.numel() > 0 &&
         holds_packs(as_strided(tensor, {tensor.size(0), tensor.size(1), sizes[0]},
                                {tensor.strides()[0], tensor.strides()[1], strides[0]}),
                     2, count);
}

int longest_run(const Tensor& tensor, Along along, std::int64_t groups) {
  int run = static_cast<int>(16 / item_size(tensor.dtype()));
  while (run > 1 && !has_packs(tensor, along, groups, run)) run /= 2;
  return run;
}

/// An operand that moves in packs: along its channels, or else along `other` if it can; and otherwise a copy.
struct Operand {
  Operand(const Tensor& given, std::int64_t groups, std::optional<Along> other, std::int64_t other_groups,
          bool is_tf32)
      : tensor(given) {
    if (!is_tf32 && has_packs(given, channels, groups)) return;
    along_channels = is_tf32 || !other || !has_packs(given, *other, other_groups);
    if (along_channels) tensor = channels_last_copy(given, groups, is_tf32);
  }

  Tensor tensor;
  bool along_channels = true;
};

bool takes_tf32(const Call& call, const Convolution& conv) {
  return conv.precision == Precision::tf32 && call.dtype() == DType::f32 &&
         has_matrix_unit(call.device(), DType::f32);
}

/// Where each output reads the input at its own place, a pack of x may run along the pixels.
std::optional<Along> other_way_of_x(const Convolution& conv, DType dtype) {
  return conv.window.is_pointwise() && conv.channels * item_size(dtype) % 16 == 0 ? std::optional(pixels)
                                                                                  : std::nullopt;
}

Patches patches_of(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& y) {
  const auto axis = [](const WindowAxis& it) {
    return PatchAxis{it.input, it.stride, it.padding, it.dilation};
  };
  const auto strides = [](const Tensor& it) {
    const auto at = [&](int d) { return it.size(d) == 1 ? 0 : it.strides()[d]; };
    return VolumeStrides{at(0), at(1), at(2), at(3), at(4)};
  };
  const auto& [depth, down, across] = conv.window;
  const auto tap_step = [&](const WindowAxis& it, int d) {
    return it.taps == 1 || x.size(d) == 1 ? 0 : it.dilation * x.strides()[d];
  };
  return {axis(depth),
          axis(down),
          axis(across),
          {depth.output, down.output, across.output},
          down.taps,
          across.taps,
          x.size(1) / conv.groups,
          strides(x),
          {tap_step(depth, 2), tap_step(down, 3), tap_step(across, 4)},
          strides(w),
          strides(y)};
}

void correlate_implicitly(const Correlation& work) {
  const auto& [call, conv, given_x, given_w, bias, y] = work;
  const bool is_tf32 = takes_tf32(call, conv);
  const bool is_padded = conv.channels * item_size(call.dtype()) % 16 != 0;
  const Operand x(given_x, conv.groups, other_way_of_x(conv, call.dtype()), 1, is_tf32);
  const Operand w(given_w, 1, is_padded ? std::nullopt : std::optional(outer), conv.groups, is_tf32);
  const Patches patches = patches_of(conv, x.tensor, w.tensor, y);
  const bool filters_first = y.size(1) == 1 || (y.strides()[1] != 1 && conv.window.outputs() > 1);
  const std::int64_t pixel_count = conv.images * conv.window.outputs();

  forward_gemm.launch(call.device(), {.size = {conv.groups, filters_first ? conv.filters : pixel_count,
                                               filters_first ? pixel_count : conv.filters,
                                               w.tensor.size(1) * conv.window.taps()},
                                      .dtype = call.dtype(),
                                      .a_along_k = (filters_first ? w : x).along_channels,
                                      .b_along_k = (filters_first ? x : w).along_channels,
                                      .run = longest_run(y, filters_first ? pixels : channels, conv.groups),
                                      .arguments = {x.tensor, w.tensor, y, bias, patches},
                                      .constants = {!conv.window.is_flat(), filters_first, bool(bias)},
                                      .is_tf32 = is_tf32});
}

void correlate_with_gradient_implicitly(const Call& call, const Convolution& conv, const Tensor& given_g,
                                        const Tensor& given_x, const Tensor& dw) {
  const bool is_tf32 = takes_tf32(call, conv);
  const Operand x(given_x, conv.groups, other_way_of_x(conv, call.dtype()), 1, is_tf32);
  const Operand g(given_g, conv.groups, pixels, 1, is_tf32);
  const Patches patches = patches_of(conv, x.tensor, dw, g.tensor);
  weight_gemm.launch(
      call.device(),
      {.size = {conv.groups, conv.filters, x.tensor.size(1) / conv.groups * conv.window.taps(),
                conv.images * conv.window.outputs()},
       .dtype = call.dtype(),
       .a_along_k = !g.along_channels,
       .b_along_k = !x.along_channels,
       .run = longest_run(dw, channels, 1),
       .arguments = {x.tensor, g.tensor, dw, patches, conv.channels, g.tensor.size(1) / conv.groups},
       .constants = {!conv.window.is_flat()},
       .is_tf32 = is_tf32});
}

Tensor without_padding(const Tensor& x, const Convolution& conv) {
  return x.slice(1, 0, conv.groups * conv.channels).contiguous();
}

void correlate_contiguous_on_cpu(const Correlation& work) {
  correlate_on_cpu(work.conv, without_padding(work.x, work.conv), work.w.contiguous(), work.bias, work.y);
}

void correlate_with_gradient_contiguous_on_cpu(const Call&, const Convolution& conv, const Tensor& g,
                                               const Tensor& x, const Tensor& dw) {
  write_contiguous(dw, [&](const Tensor& result) {
    correlate_with_gradient_on_cpu(conv, g.contiguous(), without_padding(x, conv), result);
  });
}

const Variants<const Correlation&> correlation_variants(
    "correlation", {{"cpu", VariantKind::cpu, correlate_contiguous_on_cpu},
                    {"winograd", VariantKind::portable, correlate_by_winograd, fits_winograd},
                    {"implicit", VariantKind::portable, correlate_implicitly}});

const auto gradient_variants = cpu_and_portable("weight gradient", correlate_with_gradient_contiguous_on_cpu,
                                                correlate_with_gradient_implicitly);

}  // namespace

Tensor channels_last_copy(const Tensor& tensor, std::int64_t groups, bool is_tf32) {
  const Shape& shape = tensor.shape();
  const Tensor grouped = tensor.reshape({shape[0], groups, shape[1] / groups, shape[2], shape[3], shape[4]})
                             .permute({0, 3, 4, 5, 1, 2});
  const Tensor packed = packed_copy(grouped, is_tf32 ? Parts::tf32 : Parts::whole);
  return packed.reshape({shape[0], shape[2], shape[3], shape[4], groups * packed.size(-1)})
      .permute({0, 4, 1, 2, 3});
}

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
