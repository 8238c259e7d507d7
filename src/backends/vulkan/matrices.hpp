// VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16. Debian 12's headers are older than both, so what we
// use of them is declared here.
#pragma once

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/spirv.hpp"

namespace kernelry::vulkan {

inline constexpr const char* matrices_extension = "VK_KHR_cooperative_matrix";
inline constexpr const char* bfloat16_extension = "VK_KHR_shader_bfloat16";

struct MatrixFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000506000);
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

struct Bfloat16Features {
  VkStructureType sType = static_cast<VkStructureType>(1000141000);
  void* pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

/// For each dtype, the largest of the device's shapes that tiles can use.
MatrixUnit query_matrix_unit(VkPhysicalDevice device, std::uint32_t subgroup_size);

/// Gives the matrix types of compiler/emit/tiles.glsl the ids that their literals stand for.
Spirv declare_matrix_types(Spirv words);

}  // namespace kernelry::vulkan
