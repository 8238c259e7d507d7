#pragma once

#include "core/backend.hpp"

namespace kernelry::cuda {

backend::Discovery discover();

/// Every NVIDIA GPU's. A kernel's parameters may take 4 KiB.
inline constexpr Target target{
    .language = Language::cuda, .subgroup_size = 32, .max_block_size = 4096, .is_nvidia = true};

}  // namespace kernelry::cuda
