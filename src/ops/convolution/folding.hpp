// An image's few channels would fill little of each pack. So a layer can take each row of its taps as the
// channels of one tap, in a copy of its input.
#pragma once

#include <kernelry/extend/convolution.hpp>

namespace kernelry {

Fit fits_folded(const ConvolutionPass& work);

Convolution folded(Convolution conv);

/// Of a volume. The copy is channels-last, and has zeros up to whole packs.
Tensor fold_input(const Tensor& x, const WindowAxis& across);

}  // namespace kernelry
