#pragma once

#include "operator/call.hpp"

namespace kernelry {

/// c = a b + bias, on the call's device. All three have the same batch dims and then two more, with any
/// strides. The bias is absent or has one dim.
void multiply(const Call& call, const Tensor& a, const Tensor& b, const Tensor& bias, const Tensor& c,
              bool allows_tf32 = false);

}  // namespace kernelry
