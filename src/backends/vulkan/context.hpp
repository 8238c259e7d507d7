#pragma once

#include <memory>

#include "backends/vulkan/adapter.hpp"
#include "core/backend.hpp"

namespace kernelry::vulkan {

template <class Handle>
struct Destroy {
  VkDevice device = VK_NULL_HANDLE;
  void(VKAPI_PTR* function)(VkDevice, Handle, const VkAllocationCallbacks*) = nullptr;

  void operator()(Handle handle) const { function(device, handle, nullptr); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

/// A started device, and its functions. Like the device that owns it, it lasts until the process ends.
struct Context : DeviceApi {
  Context(const backend::Device& owner, const Adapter& adapter);

  /// A lost device is marked so.
  void check(VkResult result, const char* action, ErrorCode code = ErrorCode::launch_failed) const;

  /// Calls a vkCreate... function, and gives the handle that its vkDestroy... function will end.
  template <class Info, class Handle>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                                 Handle*),
                       void(VKAPI_PTR* destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const std::type_identity_t<Info>& info, const char* action) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(device, &info, nullptr, &handle), action);
    return {handle, {device, destroy}};
  }

  const backend::Device& owner;
  const Adapter& adapter;
  VkDevice device;
};

}  // namespace kernelry::vulkan
