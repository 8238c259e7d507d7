#pragma once

#include <string>
#include <vector>

#include "backends/vulkan/spirv.hpp"
#include "core/backend.hpp"

namespace kernelry::vulkan {

backend::Discovery discover();

/// A typical GPU, with no vendor's extras.
constexpr Target plain_target(int subgroup_size) {
  return {.language = Language::glsl,
          .subgroup_size = subgroup_size,
          .preserves_special_f32 = true,
          .preserves_special_f64 = true};
}

/// See DeviceProperties::loop_limit.
inline constexpr std::int64_t lavapipe_loop_limit = 65535;

/// What a device loads: the code, and what the driver kept of its pipeline, which may be empty.
std::string stored_pipeline(const Spirv& code, const std::string& cached);

/// Whether KERNELRY_VULKAN_VALIDATION asked for the validation layers, and they have started.
bool is_validating();

/// The first of their messages since the last call. All of them also go to the log.
std::vector<std::string> take_validation_messages();

}  // namespace kernelry::vulkan
