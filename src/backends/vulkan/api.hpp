#pragma once

#include <vector>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <kernelry/error.hpp>

namespace kernelry::vulkan {

#define KERNELRY_VULKAN_INSTANCE_ENTRY_POINTS(X) \
  X(vkCreateDevice)                              \
  X(vkEnumerateDeviceExtensionProperties)        \
  X(vkEnumeratePhysicalDevices)                  \
  X(vkGetDeviceProcAddr)                         \
  X(vkGetInstanceProcAddr)                       \
  X(vkGetPhysicalDeviceFeatures2)                \
  X(vkGetPhysicalDeviceMemoryProperties)         \
  X(vkGetPhysicalDeviceProperties)               \
  X(vkGetPhysicalDeviceProperties2)              \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define KERNELRY_VULKAN_DEVICE_ENTRY_POINTS(X) \
  X(vkAllocateCommandBuffers)                  \
  X(vkAllocateDescriptorSets)                  \
  X(vkAllocateMemory)                          \
  X(vkBeginCommandBuffer)                      \
  X(vkBindBufferMemory)                        \
  X(vkCmdBindDescriptorSets)                   \
  X(vkCmdBindPipeline)                         \
  X(vkCmdCopyBuffer)                           \
  X(vkCmdDispatch)                             \
  X(vkCmdExecuteCommands)                      \
  X(vkCmdPipelineBarrier)                      \
  X(vkCmdPushConstants)                        \
  X(vkCmdResetQueryPool)                       \
  X(vkCmdWriteTimestamp)                       \
  X(vkCreateBuffer)                            \
  X(vkCreateCommandPool)                       \
  X(vkCreateComputePipelines)                  \
  X(vkCreateDescriptorPool)                    \
  X(vkCreateDescriptorSetLayout)               \
  X(vkCreatePipelineCache)                     \
  X(vkCreatePipelineLayout)                    \
  X(vkCreateQueryPool)                         \
  X(vkCreateSemaphore)                         \
  X(vkCreateShaderModule)                      \
  X(vkDestroyBuffer)                           \
  X(vkDestroyCommandPool)                      \
  X(vkDestroyDescriptorPool)                   \
  X(vkDestroyDescriptorSetLayout)              \
  X(vkDestroyPipeline)                         \
  X(vkDestroyPipelineCache)                    \
  X(vkDestroyPipelineLayout)                   \
  X(vkDestroyQueryPool)                        \
  X(vkDestroySemaphore)                        \
  X(vkDestroyShaderModule)                     \
  X(vkEndCommandBuffer)                        \
  X(vkFreeMemory)                              \
  X(vkGetBufferDeviceAddress)                  \
  X(vkGetBufferMemoryRequirements)             \
  X(vkGetDeviceQueue)                          \
  X(vkGetPipelineCacheData)                    \
  X(vkGetQueryPoolResults)                     \
  X(vkGetSemaphoreCounterValue)                \
  X(vkMapMemory)                               \
  X(vkQueueSubmit)                             \
  X(vkResetDescriptorPool)                     \
  X(vkUpdateDescriptorSets)                    \
  X(vkWaitSemaphores)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_DECLARE(name) PFN_##name name = nullptr;

/// The process's one instance, which is never destroyed.
struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  KERNELRY_VULKAN_INSTANCE_ENTRY_POINTS(KERNELRY_DECLARE)
};

struct DeviceApi {
  KERNELRY_VULKAN_DEVICE_ENTRY_POINTS(KERNELRY_DECLARE)
};

#undef KERNELRY_DECLARE

/// Loads the library the first time. Throws backend_not_available.
const Instance& instance();

/// Running out of memory is out_of_memory, and a lost device device_lost; other failures have the code given.
void check(VkResult result, const char* action, ErrorCode code);

/// Calls one of the functions that first count a list and then fill it.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  std::vector<Item> items;
  for (const bool fills : {false, true}) {
    Item* data = fills ? items.data() : nullptr;
    if constexpr (std::is_void_v<decltype(function(arguments..., &count, data))>) {
      function(arguments..., &count, data);
    } else {
      check(function(arguments..., &count, data), "listing what the drivers have",
            ErrorCode::backend_not_available);
    }
    items.resize(count);
  }
  return items;
}

}  // namespace kernelry::vulkan
