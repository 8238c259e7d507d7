#pragma once

#include <kernelry/extend/cpu/rows.hpp>

namespace kernelry {

RowForm layer_norm_on_cpu(DType dtype);
RowForm layer_norm_backward_on_cpu(DType dtype);
RowForm rms_norm_on_cpu(DType dtype);
RowForm rms_norm_backward_on_cpu(DType dtype);

}  // namespace kernelry
