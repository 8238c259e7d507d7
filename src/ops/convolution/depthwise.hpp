// Convolutions whose groups have one channel and few filters. They are bound by memory, not by arithmetic.
#pragma once

#include <kernelry/extend/convolution.hpp>
#include <kernelry/extend/window.hpp>

namespace kernelry {

void run_depthwise(const ConvolutionPass& work);
Fit fits_depthwise(const ConvolutionPass& work);

/// Of the weight gradient. The window engine has the other two passes' CPU implementation.
void run_depthwise_on_cpu(const ConvolutionPass& work);
Fit fits_depthwise_on_cpu(const ConvolutionPass& work);

/// partials[part, filter, tap] is the sum over `images_per_part` images. The sliding's target is g.
void sum_taps_on_cpu(const Sliding& sliding, std::int64_t images_per_part, const Tensor& partials);

}  // namespace kernelry
