// A HIP runtime whose memory is the host's, and whose kernels are loaded and run by emulator.py.
// All work is done when its call returns, so streams and events need no state.
#include <cstdlib>
#include <cstring>

#include "backends/hip/api.hpp"

namespace kernelry::emulated {
namespace {

using cuda::Result;
using cuda::result::success;

constexpr Result not_supported = 801;

struct Emulator {
  const char* architecture;
  int wave_size;
  decltype(cuda::Api::module_function) module_function;
  decltype(cuda::Api::function_attribute) function_attribute;
  decltype(cuda::Api::launch) launch;
};

Emulator emulator;

template <class Place, class Value>
Result give(Place* place, Value value) {
  *place = value;
  return success;
}

void* pointer(cuda::Address address) { return reinterpret_cast<void*>(address); }

Result allocate(void** address, std::size_t size) {
  *address = std::aligned_alloc(256, (size / 256 + 1) * 256);
  if (!*address) return cuda::result::out_of_memory;
  // These are NaNs, so that a kernel that counts on zeros fails.
  std::memset(*address, 0xff, size);
  return success;
}

Result release(void* address) {
  std::free(address);
  return success;
}

Result copy(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, size);
  return success;
}

int attribute(hip::DeviceAttribute which) {
  using enum hip::DeviceAttribute;
  switch (which) {
    case integrated: return 0;
    case max_grid_x: return INT32_MAX;
    case max_grid_y:
    case max_grid_z:
    case max_shared_memory: return 65536;
    case max_threads_per_block: return 1024;
    case multiprocessor_count: return 4;
    case warp_size: return emulator.wave_size;
  }
  std::abort();
}

hip::Runtime table() {
  hip::Runtime hip;
  cuda::Api& api = hip.api;
#define KERNELRY_DO_NOTHING(member, symbol) api.member = [](auto...) { return success; };
  KERNELRY_HIP_TWINS(KERNELRY_DO_NOTHING)
#undef KERNELRY_DO_NOTHING
  hip.get_device = [](int* device) { return give(device, 0); };
  hip.set_device = [](int) { return success; };
  hip.take_last_error = [] { return success; };
  hip.error_name = hip.error_string = [](Result) { return "the emulator failed"; };
  hip.properties = [](hip::Properties* properties, int) {
    return copy(properties->architecture.data(), emulator.architecture,
                std::strlen(emulator.architecture) + 1);
  };
  api.driver_version = [](int* version) { return give(version, 60'300'000); };
  api.device_count = [](int* count) { return give(count, 1); };
  api.device_get = [](int* device, int ordinal) { return give(device, ordinal); };
  api.device_name = [](char* name, int, int) { return copy(name, "Emulator", sizeof "Emulator"); };
  api.device_memory = [](std::size_t* size, int) { return give(size, 1 << 30); };
  api.device_attribute = [](int* value, auto which, int) {
    return give(value, attribute(static_cast<hip::DeviceAttribute>(which)));
  };
  api.allocate = [](auto* address, std::size_t size) {
    return allocate(reinterpret_cast<void**>(address), size);
  };
  api.allocate_host = [](void** address, std::size_t size, unsigned) { return allocate(address, size); };
  api.release = [](auto address) { return release(pointer(address)); };
  api.release_host = release;
  api.copy_to_device = [](auto to, auto* from, auto size, auto) { return copy(pointer(to), from, size); };
  api.copy_to_host = [](auto* to, auto from, auto size, auto) { return copy(to, pointer(from), size); };
  api.copy_on_device = [](auto to, auto from, auto size, auto) {
    return copy(pointer(to), pointer(from), size);
  };
  api.capture_begin = [](auto...) { return not_supported; };
  // A kernel keeps its code, which can therefore stand for the module.
  api.module_load = [](auto* module, const void* code, auto...) {
    return give(module, static_cast<cuda::ModuleHandle>(const_cast<void*>(code)));
  };
  api.module_function = [](auto... arguments) { return emulator.module_function(arguments...); };
  api.function_attribute = [](auto... arguments) { return emulator.function_attribute(arguments...); };
  api.launch = [](auto... arguments) { return emulator.launch(arguments...); };
  return hip;
}

}  // namespace

extern "C" void attach_emulator(const char* architecture, int wave_size,
                                decltype(Emulator::module_function) module_function,
                                decltype(Emulator::function_attribute) function_attribute,
                                decltype(Emulator::launch) launch) {
  emulator = {strdup(architecture), wave_size, module_function, function_attribute, launch};
}

// The loader asks a resolver for each symbol's address.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNELRY_EXPORT(symbol, function)                               \
  extern "C" decltype(function) resolve_##symbol() { return function; } \
  extern "C" __attribute__((ifunc("resolve_" #symbol))) std::remove_pointer_t<decltype(function)> symbol;
#define KERNELRY_FROM_TWIN(member, symbol) KERNELRY_EXPORT(symbol, table().api.member)
#define KERNELRY_FROM_HIP(member, symbol, ...) KERNELRY_EXPORT(symbol, table().member)
// NOLINTEND(bugprone-macro-parentheses)
KERNELRY_HIP_TWINS(KERNELRY_FROM_TWIN)
KERNELRY_HIP_ENTRY_POINTS(KERNELRY_FROM_HIP)
KERNELRY_EXPORT(hipGetDevicePropertiesR0600, table().properties)

}  // namespace kernelry::emulated
