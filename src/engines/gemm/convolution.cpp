#include <kernelry/extend/convolution.hpp>

namespace kernelry {

const Variants<const ConvolutionPass&>& convolution_variants() {
  static const Variants<const ConvolutionPass&> variants("convolution");
  return variants;
}

}  // namespace kernelry
