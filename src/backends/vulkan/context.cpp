#include "backends/vulkan/context.hpp"

#include "core/format.hpp"

namespace kernelry::vulkan {

Context::Context(const backend::Device& owner, const Adapter& adapter)
    : owner(owner), adapter(adapter), device(adapter.create_device()) {
  const auto find = [&](const char* name) {
    const PFN_vkVoidFunction function = instance().vkGetDeviceProcAddr(device, name);
    if (!function)
      fail(ErrorCode::backend_not_available, "the driver of {} has no {}", owner.properties.name, name);
    return function;
  };
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_BIND(name) name = reinterpret_cast<PFN_##name>(find(#name));
  KERNELRY_VULKAN_DEVICE_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
}

void Context::check(VkResult result, const char* action, ErrorCode code) const {
  if (result == VK_ERROR_DEVICE_LOST) owner.lose(formatted("{} gave VK_ERROR_DEVICE_LOST", action));
  vulkan::check(result, action, code);
}

}  // namespace kernelry::vulkan
