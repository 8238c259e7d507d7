#pragma once

#include <kernelry/extend/convolution.hpp>

namespace kernelry {

void run_pass(const ConvolutionPass& pass);

}  // namespace kernelry
