// Convolutions whose groups have one channel and few filters. They are bound by memory, not by arithmetic.
#pragma once

#include <kernelry/extend/convolution.hpp>
#include <kernelry/extend/window.hpp>

namespace kernelry {

void run_depthwise(const ConvolutionPass& work);
Fit fits_depthwise(const ConvolutionPass& work);

}  // namespace kernelry
