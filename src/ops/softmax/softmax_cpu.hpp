#pragma once

#include <kernelry/extend/cpu/rows.hpp>

// clang-format off
#define KERNELRY_SOFTMAX_FORMS(X) \
  X(softmax) X(softmax_backward) \
  X(log_softmax) X(log_softmax_backward) \
  X(gumbel_softmax) X(gumbel_softmax_backward) \
  X(sparsemax) X(sparsemax_backward) \
  X(spherical_softmax) X(spherical_softmax_backward) \
  X(taylor_softmax) X(taylor_softmax_backward) \
  X(cross_entropy) X(cross_entropy_backward)
// clang-format on

namespace kernelry {

#define KERNELRY_DECLARE(name) RowForm name##_on_cpu(DType dtype);
KERNELRY_SOFTMAX_FORMS(KERNELRY_DECLARE)
#undef KERNELRY_DECLARE

}  // namespace kernelry
