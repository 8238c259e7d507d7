#include <algorithm>
#include <utility>

#include "backends/vulkan/api.hpp"
#include "backends/vulkan/vulkan.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/driver_files.hpp"
#include "platform/shared_library.hpp"

namespace kernelry::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr const char* messenger_extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
constexpr std::size_t most_kept_messages = 16;

struct Validation {
  std::atomic<bool> is_on = false;
  std::mutex mutex;
  std::vector<std::string> messages;
};

Validation& validation() {
  static Validation& state = *new Validation;
  return state;
}

VKAPI_ATTR VkBool32 VKAPI_CALL keep_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                            VkDebugUtilsMessageTypeFlagsEXT,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  // Newer layers do not say that a message is theirs.
  log_message(std::string("Vulkan validation: ") + data->pMessage);
  const std::lock_guard lock(validation().mutex);
  if (validation().messages.size() < most_kept_messages) validation().messages.emplace_back(data->pMessage);
  return VK_FALSE;
}

class Loader {
public:
  Loader() { SharedLibrary(platform::driver_files().vulkan).bind(find_, "vkGetInstanceProcAddr"); }

  template <class Function>
  Function get(VkInstance handle, const char* name) const {
    const PFN_vkVoidFunction function = find_(handle, name);
    if (!function) fail(ErrorCode::backend_not_available, "the Vulkan loader is too old: it has no {}", name);
    return reinterpret_cast<Function>(function);
  }

private:
  PFN_vkGetInstanceProcAddr find_ = nullptr;
};

#define KERNELRY_FIND(handle, name) loader.get<PFN_##name>(handle, #name)

bool wants_validation(const Loader& loader) {
  if (!environment_flag("KERNELRY_VULKAN_VALIDATION")) return false;
  const auto layers =
      enumerate<VkLayerProperties>(KERNELRY_FIND(nullptr, vkEnumerateInstanceLayerProperties));
  const bool is_installed = std::any_of(layers.begin(), layers.end(), [](const VkLayerProperties& layer) {
    return std::string_view(layer.layerName) == validation_layer;
  });
  if (!is_installed) log_message("the Vulkan validation layers are not installed");
  return is_installed;
}

void listen_to_validation(const Loader& loader, VkInstance handle) {
  const VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType =
          VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = keep_message};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check(KERNELRY_FIND(handle, vkCreateDebugUtilsMessengerEXT)(handle, &info, nullptr, &messenger),
        "starting validation", ErrorCode::backend_not_available);
  validation().is_on = true;
}

/// A loader hides drivers that implement only part of Vulkan, such as MoltenVK, unless it is asked for them.
bool can_list_portability_drivers(const Loader& loader) {
  const auto extensions = enumerate<VkExtensionProperties>(
      KERNELRY_FIND(nullptr, vkEnumerateInstanceExtensionProperties), nullptr);
  return std::any_of(extensions.begin(), extensions.end(), [](const VkExtensionProperties& extension) {
    return std::string_view(extension.extensionName) == VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  });
}

Instance make_instance() {
  const Loader loader;
  const std::uint32_t layer_count = wants_validation(loader) ? 1 : 0;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Kernelry",
                                      .apiVersion = VK_API_VERSION_1_2};
  std::vector<const char*> extensions;
  if (layer_count > 0) extensions.push_back(messenger_extension);
  VkInstanceCreateFlags flags = 0;
  if (can_list_portability_drivers(loader)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .flags = flags,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = layer_count,
                                  .ppEnabledLayerNames = &validation_layer,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  Instance made;
  const VkResult result = KERNELRY_FIND(nullptr, vkCreateInstance)(&info, nullptr, &made.handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    fail(ErrorCode::backend_not_available, "the Vulkan loader finds no driver");
  check(result, "starting Vulkan", ErrorCode::backend_not_available);
#define KERNELRY_BIND(name) made.name = KERNELRY_FIND(made.handle, name);
  KERNELRY_VULKAN_INSTANCE_ENTRY_POINTS(KERNELRY_BIND)
#undef KERNELRY_BIND
  if (layer_count > 0) listen_to_validation(loader, made.handle);
  return made;
}

}  // namespace

const Instance& instance() {
  static const Instance made = make_instance();
  return made;
}

void check(VkResult result, const char* action, ErrorCode code) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      fail(ErrorCode::out_of_memory, "{} gave VK_ERROR_OUT_OF_HOST_MEMORY", action);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail(ErrorCode::out_of_memory, "{} gave VK_ERROR_OUT_OF_DEVICE_MEMORY", action);
    case VK_ERROR_TOO_MANY_OBJECTS:
      fail(ErrorCode::out_of_memory, "{} gave VK_ERROR_TOO_MANY_OBJECTS", action);
    case VK_ERROR_DEVICE_LOST: fail(ErrorCode::device_lost, "{} gave VK_ERROR_DEVICE_LOST", action);
    case VK_ERROR_INITIALIZATION_FAILED: fail(code, "{} gave VK_ERROR_INITIALIZATION_FAILED", action);
    default: fail(code, "{} gave Vulkan error {}", action, static_cast<int>(result));
  }
}

bool is_validating() { return validation().is_on; }

std::vector<std::string> take_validation_messages() {
  const std::lock_guard lock(validation().mutex);
  return std::exchange(validation().messages, {});
}

}  // namespace kernelry::vulkan
