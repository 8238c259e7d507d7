#pragma once

#include <mutex>

#include "backends/vulkan/context.hpp"

namespace kernelry::vulkan {

/// A device has only a few of these, so our queues share them.
struct HardwareQueue {
  VkQueue handle = VK_NULL_HANDLE;
  std::mutex mutex;
};

std::unique_ptr<backend::Queue> make_queue(const Context& context, HardwareQueue& hardware);

}  // namespace kernelry::vulkan
