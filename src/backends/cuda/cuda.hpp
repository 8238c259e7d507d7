#pragma once

#include "core/backend.hpp"

namespace kernelry::cuda {

backend::Discovery discover();

/// Every NVIDIA GPU's. A kernel's parameters may take 4 KiB.
inline constexpr Target target{.language = Language::cuda,
                               .subgroup_size = 32,
                               .max_block_size = 4096,
                               .is_nvidia = true,
                               .shared_memory = 48 << 10};

constexpr Target hopper_target() {
  Target hopper = target;
  hopper.is_ampere_or_later = true;
  hopper.shared_memory = 227 << 10;
  hopper.matrix_unit = nvidia_matrix_unit(90, true);
  return hopper;
}

}  // namespace kernelry::cuda
