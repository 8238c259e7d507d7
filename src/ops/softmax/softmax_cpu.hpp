#pragma once

#include "ops/engines/rows_cpu.hpp"

namespace kernelry {

RowForm softmax_on_cpu(DType dtype);
RowForm softmax_backward_on_cpu(DType dtype);
RowForm cross_entropy_on_cpu(DType dtype);
RowForm cross_entropy_backward_on_cpu(DType dtype);

}  // namespace kernelry
