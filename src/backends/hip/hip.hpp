#pragma once

#include "core/backend.hpp"

namespace kernelry::hip {

backend::Discovery discover();

/// An AMD GPU's, whose wavefronts have 32 or 64 threads. A kernel's arguments may take 4 KiB, of which the
/// runtime keeps 256 bytes.
constexpr Target target(int wavefront, std::string_view architecture = "") {
  return {.language = Language::hip,
          .subgroup_size = wavefront,
          .max_block_size = 4096 - 256,
          .shared_memory = 64 << 10,
          .matrix_unit = amd_matrix_unit(architecture, wavefront)};
}

}  // namespace kernelry::hip
