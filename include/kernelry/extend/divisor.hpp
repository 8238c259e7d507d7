#pragma once

#include <algorithm>
#include <bit>

#include <kernelry/extend/kernel_types.hpp>

namespace kernelry {
#include <kernelry/structs/divisor.kr>
}  // namespace kernelry
