// glslang, which is linked in and needs no driver.
#pragma once

#include <string>

#include <kernelry/source.hpp>

#include "backends/vulkan/spirv.hpp"

namespace kernelry::vulkan {

/// Compiles a compute shader for Vulkan 1.2. Of the source's options, it takes those of the form
/// -DNAME=VALUE.
Spirv compile_glsl(const KernelSource& source);

/// For cache keys.
std::string glsl_compiler_identity();

}  // namespace kernelry::vulkan
