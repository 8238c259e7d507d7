// Convolution as a GEMM with the matrix of x's patches, which is never stored. Each group is a batch of the
// GEMM. The tensors have five dims, as a volume's do, and any strides.
#pragma once

#include <kernelry/extend/convolution.hpp>

namespace kernelry {

/// y = w patches + bias. The padding may be negative, and the outputs any number. If there is one group,
/// zeros may fill up the last pack of x's channels.
struct Correlation {
  const Call& call;
  const Convolution& conv;
  const Tensor& x;
  const Tensor& w;
  const Tensor& bias;
  const Tensor& y;
};

void correlate(const Correlation& work);
/// dw = g patches^T.
void correlate_with_gradient(const Call& call, const Convolution& conv, const Tensor& g, const Tensor& x,
                             const Tensor& dw);

/// Each group's channels are padded with zeros to whole packs.
Tensor channels_last_copy(const Tensor& tensor, std::int64_t groups, bool is_tf32 = false);

/// All but y are contiguous.
void correlate_on_cpu(const Convolution& conv, const Tensor& x, const Tensor& w, const Tensor& bias,
                      const Tensor& y);
void correlate_with_gradient_on_cpu(const Convolution& conv, const Tensor& g, const Tensor& x,
                                    const Tensor& dw);

}  // namespace kernelry
