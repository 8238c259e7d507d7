#include <kernelry/extend/convolution.hpp>

#include <kernelry/extend/views.hpp>

namespace kernelry {

void run_contiguous(const ConvolutionPass& work, const std::function<void(const ConvolutionPass&)>& run) {
  const Tensor& written = work.pass == Pass::forward          ? work.y
                          : work.pass == Pass::input_gradient ? work.x
                                                              : work.w;
  write_contiguous(written, [&](const Tensor& result) {
    const auto given = [&](const Tensor& tensor) {
      return &tensor == &written ? result : tensor.contiguous();
    };
    run({work.call, work.pass, work.conv, given(work.x), given(work.w), given(work.y), work.bias,
         work.is_transposed});
  });
}

const Variants<const ConvolutionPass&>& convolution_variants() {
  static const Variants<const ConvolutionPass&> variants("convolution");
  return variants;
}

}  // namespace kernelry
