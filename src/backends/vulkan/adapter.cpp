#include "backends/vulkan/adapter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::uint32_t most_queues = 4;
/// A device that has it must be started with it. Its macro is in a header of provisional extensions.
constexpr const char* portability_subset = "VK_KHR_portability_subset";

/// Lets any device stand in for one that lacks a feature.
bool is_withheld(std::string_view feature) {
  const std::string names = formatted(",{},", environment("KERNELRY_VULKAN_WITHOUT"));
  return names.find(formatted(",{},", feature)) != std::string::npos;
}

}  // namespace

Adapter::Adapter(VkPhysicalDevice physical_device) : handle(physical_device) {
  const Instance& vk = instance();
  vk.vkGetPhysicalDeviceProperties(handle, &core);
  if (core.apiVersion < VK_API_VERSION_1_2) {
    fail(ErrorCode::backend_not_available, "{} has Vulkan {}.{}, and needs 1.2", core.deviceName,
         VK_API_VERSION_MAJOR(core.apiVersion), VK_API_VERSION_MINOR(core.apiVersion));
  }
  // Lavapipe then gets the tilings and variants that operators choose for a GPU.
  if (is_withheld("deviceType")) core.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  bool counts_multiprocessors = false;
  bool counts_compute_units = false;
  for (const auto& extension :
       enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, handle, nullptr)) {
    const std::string_view name = extension.extensionName;

    counts_multiprocessors |= name == VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME;
    counts_compute_units |= name == VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME;
    for (const char* wanted :
         {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
          VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME, matrices_extension, bfloat16_extension,
          portability_subset}) {
      if (name == wanted) extensions_.push_back(wanted);
    }
  }

  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV counts{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD cores{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
  v11.pNext = &v12;
  control.pNext = counts_multiprocessors ? &counts : nullptr;
  if (counts_compute_units) control.pNext = &cores;
  v12.pNext = has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME) ? &control : control.pNext;
  vk.vkGetPhysicalDeviceProperties2(handle, &all);
  v11.pNext = v12.pNext = nullptr;
  if (counts.shaderSMCount > 0) multiprocessors = counts.shaderSMCount;
  if (cores.activeComputeUnitCount > 0) multiprocessors = cores.activeComputeUnitCount;
  vk.vkGetPhysicalDeviceMemoryProperties(handle, &memory);

  choose_features();
  if (!features.core.features.shaderFloat64) v12.shaderSignedZeroInfNanPreserveFloat64 = VK_FALSE;
  choose_queue_family();
  choose_subgroup_size(control);
  choose_matrix_unit();
}

bool Adapter::has(std::string_view extension) const { return std::ranges::count(extensions_, extension) > 0; }

VkPhysicalDeviceFeatures2* Adapter::chained(Features& all) const {
  all.v12.pNext = nullptr;
  const auto link = [&](auto& more, std::string_view extension) {
    if (has(extension)) more.pNext = std::exchange(all.v12.pNext, &more);
  };
  link(all.size_control, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  link(all.atomic_float, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
  link(all.nvidia_matrices, VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME);
  link(all.matrices, matrices_extension);
  link(all.bfloat16, bfloat16_extension);
  all.v11.pNext = &all.v12;
  all.core.pNext = &all.v11;
  return &all.core;
}

void Adapter::choose_features() {
  Features offered;
  instance().vkGetPhysicalDeviceFeatures2(handle, chained(offered));
#define KERNELRY_WANT(group, name) features.group.name = offered.group.name && !is_withheld(#name);
#define KERNELRY_NEED(group, name) \
  KERNELRY_WANT(group, name)       \
  if (!features.group.name) fail(ErrorCode::backend_not_available, "{} lacks " #name, core.deviceName);
  KERNELRY_NEED(core.features, shaderInt64)
  KERNELRY_NEED(v12, bufferDeviceAddress)
  KERNELRY_NEED(v12, scalarBlockLayout)
  KERNELRY_NEED(v12, timelineSemaphore)
  KERNELRY_WANT(core.features, shaderFloat64)
  KERNELRY_WANT(core.features, shaderInt16)
  KERNELRY_WANT(v11, storageBuffer16BitAccess)
  KERNELRY_WANT(v11, uniformAndStorageBuffer16BitAccess)
  KERNELRY_WANT(v12, storageBuffer8BitAccess)
  KERNELRY_WANT(v12, uniformAndStorageBuffer8BitAccess)
  KERNELRY_WANT(v12, shaderInt8)
  KERNELRY_WANT(v12, shaderFloat16)
  KERNELRY_WANT(v12, shaderBufferInt64Atomics)
  KERNELRY_WANT(v12, shaderSharedInt64Atomics)
  KERNELRY_WANT(v12, shaderSubgroupExtendedTypes)
  // Once the memory model is on, every shader's atomics need its device scope.
  if (offered.v12.vulkanMemoryModelDeviceScope) {
    KERNELRY_WANT(v12, vulkanMemoryModel)
    KERNELRY_WANT(v12, vulkanMemoryModelDeviceScope)
  }
  KERNELRY_WANT(size_control, subgroupSizeControl)
  KERNELRY_WANT(size_control, computeFullSubgroups)
  KERNELRY_WANT(nvidia_matrices, cooperativeMatrix)
  KERNELRY_WANT(matrices, cooperativeMatrix)
  KERNELRY_WANT(bfloat16, shaderBFloat16Type)
  KERNELRY_WANT(bfloat16, shaderBFloat16CooperativeMatrix)
#undef KERNELRY_NEED
#undef KERNELRY_WANT
  features.atomic_float = offered.atomic_float;
  features.atomic_float.pNext = nullptr;
}

void Adapter::choose_queue_family() {
  const auto families =
      enumerate<VkQueueFamilyProperties>(instance().vkGetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::find_if(families.begin(), families.end(), [](const VkQueueFamilyProperties& it) {
    return (it.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (family == families.end())
    fail(ErrorCode::backend_not_available, "{} has no compute queue", core.deviceName);
  queue_family = family - families.begin();
  queue_count = std::min(family->queueCount, most_queues);
  timestamp_bits = family->timestampValidBits;
}

void Adapter::choose_subgroup_size(const VkPhysicalDeviceSubgroupSizeControlPropertiesEXT& control) {
  max_workgroup_size = std::min(limits().maxComputeWorkGroupInvocations, limits().maxComputeWorkGroupSize[0]);
  constexpr VkFlags operations = VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT;
  const bool shuffles = (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                        (v11.subgroupSupportedOperations & operations) == operations;
  if (!shuffles || !features.size_control.computeFullSubgroups) return;
  // Apple's GPUs report smaller subgroups too, which only fragment shaders have.
  constexpr std::uint32_t apple = 0x106b;
  if (control.minSubgroupSize == control.maxSubgroupSize || core.vendorID == apple) {
    subgroup_size = v11.subgroupSize;
  } else if (features.size_control.subgroupSizeControl &&
             (control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) {
    subgroup_size = v11.subgroupSize;
    requires_subgroup_size = true;
    const std::uint64_t most = std::uint64_t{control.maxComputeWorkgroupSubgroups} * subgroup_size;
    max_workgroup_size = std::min<std::uint64_t>(max_workgroup_size, most);
  }
}

void Adapter::choose_matrix_unit() {
  if (!features.matrices.cooperativeMatrix || !features.v12.vulkanMemoryModel || subgroup_size == 1) return;
  matrix_unit = query_matrix_unit(handle, subgroup_size);
  if (!features.v12.shaderFloat16) matrix_unit[DType::f16] = {};
  if (!features.v12.shaderInt8) matrix_unit[DType::i8] = {};
  if (!features.bfloat16.shaderBFloat16CooperativeMatrix) matrix_unit[DType::bf16] = {};
}

VkDevice Adapter::create_device() const {
  std::array<float, most_queues> priorities{};
  priorities.fill(1.0F);
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = queue_family,
                                       .queueCount = queue_count,
                                       .pQueuePriorities = priorities.data()};
  Features enabled = features;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = chained(enabled),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = static_cast<std::uint32_t>(extensions_.size()),
                                .ppEnabledExtensionNames = extensions_.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(instance().vkCreateDevice(handle, &info, nullptr, &device), "starting the device",
        ErrorCode::backend_not_available);
  return device;
}

int Adapter::memory_type(std::uint32_t allowed, VkMemoryPropertyFlags flags) const {
  for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags) {
      return static_cast<int>(type);
    }
  }
  return -1;
}

}  // namespace kernelry::vulkan
