#pragma once

#include "ops/engines/reduction_cpu.hpp"
#include "ops/engines/rows_cpu.hpp"

namespace kernelry {

RowForm layer_norm_on_cpu(DType dtype);
RowForm layer_norm_backward_on_cpu(DType dtype);
HostReducer affine_gradients_on_cpu(DType dtype);

}  // namespace kernelry
