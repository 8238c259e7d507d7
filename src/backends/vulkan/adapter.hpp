#pragma once

#include <optional>

#include "backends/vulkan/matrices.hpp"

namespace kernelry::vulkan {

/// The features of Vulkan 1.2, and of the extensions that we use.
struct Features {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  /// Only for native shaders.
  VkPhysicalDeviceCooperativeMatrixFeaturesNV nvidia_matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV};
  MatrixFeatures matrices;
  Bfloat16Features bfloat16;
};

/// What a physical device is, and what we will ask of it.
class Adapter {
public:
  /// Throws backend_not_available if the device lacks something that portable kernels need.
  explicit Adapter(VkPhysicalDevice physical_device);

  VkDevice create_device() const;

  const VkPhysicalDeviceLimits& limits() const { return core.limits; }
  /// The first type among the allowed ones that has the flags; -1 if there is none.
  int memory_type(std::uint32_t allowed, VkMemoryPropertyFlags flags) const;

  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties core{};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceMemoryProperties memory{};
  /// Those that we use, of those that it has.
  Features features;

  /// Only NVIDIA says.
  std::optional<int> multiprocessors;

  std::uint32_t queue_family = 0;
  std::uint32_t queue_count = 0;
  std::uint32_t timestamp_bits = 0;

  /// 1 unless subgroups can shuffle, and are sure to have one size.
  std::uint32_t subgroup_size = 1;
  /// The size could vary, so each pipeline must ask for it.
  bool requires_subgroup_size = false;
  std::uint32_t max_workgroup_size = 0;
  MatrixUnit matrix_unit;

private:
  VkPhysicalDeviceFeatures2* chained(Features& all) const;
  void choose_features();
  void choose_queue_family();
  void choose_subgroup_size(const VkPhysicalDeviceSubgroupSizeControlPropertiesEXT& control);

  void choose_matrix_unit();
  bool has(std::string_view extension) const;

  /// Those that we use, of those that it has.
  std::vector<const char*> extensions_;
};

}  // namespace kernelry::vulkan
