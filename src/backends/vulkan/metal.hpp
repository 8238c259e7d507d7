// SPIRV-Cross, which is loaded when it is first needed. MoltenVK translates with it too.
#pragma once

#include <string>

#include "backends/vulkan/spirv.hpp"

namespace kernelry::vulkan {

/// As Metal Shading Language 3.0. Throws backend_not_supported for f64, which Metal lacks.
std::string to_metal(const Spirv& code);

}  // namespace kernelry::vulkan
