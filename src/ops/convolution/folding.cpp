#include "ops/convolution/folding.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>

namespace kernelry {
namespace {

const KernelTemplate folding({.module = "convolution",
                              .operation = "fold",
                              .file = "ops/convolution/folding.kr",
                              .dtypes = floats.list(),
                              .workgroup_size = {128},
                              .constants = {{"CHANNELS", 3}, {"TAPS", 7}}});

/// Of 16 bytes.
std::int64_t packs_for(std::int64_t count, DType dtype) {
  return ceil_div(count * static_cast<std::int64_t>(item_size(dtype)), 16);
}

}  // namespace

Fit fits_folded(const ConvolutionPass& work) {
  const Convolution& conv = work.conv;
  const std::int64_t taps = conv.window[2].taps;
  const bool saves_packs = packs_for(taps * conv.channels, work.call.dtype()) < taps;
  // The copy must not outgrow the result, and its launch must pay.
  const bool pays = taps * conv.channels <= conv.filters && work.y.numel() * conv.window.taps() >= 1 << 27;
  return fit_if(work.pass != Pass::input_gradient && !conv.is_local && conv.groups == 1 &&
                    work.x.numel() > 0 && work.y.numel() > 0 && saves_packs,
                work.call.device().properties().is_gpu && pays);
}

Convolution folded(Convolution conv) {
  WindowAxis& across = conv.window[2];
  conv.channels *= across.taps;
  across = {
      .input = across.output, .output = across.output, .taps = 1, .stride = 1, .padding = 0, .dilation = 1};
  return conv;
}

Tensor fold_input(const Tensor& x, const WindowAxis& across) {
  const std::int64_t packs = packs_for(across.taps * x.size(1), x.dtype());
  const Tensor rows = Tensor::empty({x.size(0), x.size(2), x.size(3), across.output,
                                     packs * 16 / static_cast<std::int64_t>(item_size(x.dtype()))},
                                    x.dtype(), x.device());
  const std::vector<Scalar> strides(x.strides().begin(), x.strides().end());
  folding.get(x.device(), x.dtype(), {group_size(x.device(), 128)}, {x.size(1), across.taps})
      .launch(Items{across.output * packs, x.size(3), x.size(0) * x.size(2)}, x, rows, std::span(strides),
              across, x.size(2));
  return rows.permute({0, 4, 1, 2, 3});
}

}  // namespace kernelry
