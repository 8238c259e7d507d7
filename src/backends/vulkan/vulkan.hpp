#pragma once

#include <string>
#include <vector>

#include "core/backend.hpp"

namespace kernelry::vulkan {

backend::Discovery discover();

/// Whether KERNELRY_VULKAN_VALIDATION asked for the validation layers, and they have started.
bool is_validating();

/// The first of their messages since the last call. All of them also go to the log.
std::vector<std::string> take_validation_messages();

}  // namespace kernelry::vulkan
