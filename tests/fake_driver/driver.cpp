#include "fake_driver/driver.hpp"

#include <elf.h>

#include <cstring>
#include <utility>

#include "backends/hip/api.hpp"

namespace kernelry::fake {
namespace {

using cuda::Result;
using cuda::result::success;

constexpr Result unsupported_ptx = 222;

template <class Place, class Value>
Result give(Place* place, Value value) {
  *place = value;
  return success;
}

const char* name_of(Result code) {
  static std::map<Result, std::string> names;
  return names.try_emplace(code, "FAKE_" + std::to_string(code)).first->second.c_str();
}

Result allocate(void** address, std::size_t size) {
  if (size > state().free_bytes) return state().last_error = cuda::result::out_of_memory;
  state().free_bytes -= size;
  state().allocations[*address = std::malloc(size)] = size;
  return success;
}

Result release(void* address) {
  state().free_bytes += state().allocations.extract(address).mapped();
  std::free(address);
  return success;
}

Result copy(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, size);
  return state().result;
}

Result load_module(const char* code) {
  const bool is_elf = std::strncmp(code, ELFMAG, SELFMAG) == 0;
  if (!is_elf && state().refuses_ptx) return unsupported_ptx;
  // The section headers come last.
  Elf64_Ehdr header{};
  if (is_elf) std::memcpy(&header, code, sizeof header);
  state().modules.emplace_back(code, is_elf ? header.e_shoff : std::strlen(code));
  return success;
}

int cuda_attribute(cuda::DeviceAttribute which) {
  using enum cuda::DeviceAttribute;
  const std::map<cuda::DeviceAttribute, int> values{{max_threads_per_block, 1024},
                                                    {max_grid_x, INT32_MAX},
                                                    {max_grid_y, 65535},
                                                    {max_grid_z, 65535},
                                                    {max_shared_memory, 48 << 10},
                                                    {warp_size, 32},
                                                    {multiprocessor_count, 4},
                                                    {capability_major, state().capability_major},
                                                    {max_shared_memory_opt_in, 163 << 10}};
  return values.contains(which) ? values.at(which) : 0;
}

int hip_attribute(hip::DeviceAttribute which, int device) {
  using enum hip::DeviceAttribute;
  const std::map<hip::DeviceAttribute, int> values{
      {max_threads_per_block, 1024}, {max_grid_x, INT32_MAX},
      {max_grid_y, 65536},           {max_grid_z, 65536},
      {max_shared_memory, 64 << 10}, {warp_size, device == 0 ? 64 : 32},
      {multiprocessor_count, 4},     {integrated, device == state().integrated_device}};
  return values.at(which);
}

void* pointer(std::uint64_t number) { return reinterpret_cast<void*>(number); }

cuda::Api cuda_table() {
  cuda::Api api;
#define KERNELRY_DO_NOTHING(member, symbol, parameters) api.member = [](auto...) { return state().result; };
  KERNELRY_CUDA_ENTRY_POINTS(KERNELRY_DO_NOTHING)
#undef KERNELRY_DO_NOTHING
  api.driver_version = [](int* version) { return give(version, state().driver_version); };
  api.error_name =
      api.error_string = [](Result code, const char** text) { return give(text, name_of(code)); };
  api.device_count = [](int* count) { return give(count, architectures.size()); };
  api.device_get = [](int* device, int ordinal) { return give(device, ordinal); };
  api.device_name = [](char* name, int, int) { return give(name, 'F'); };
  api.device_memory = [](std::size_t* size, int) { return give(size, 1 << 30); };
  api.device_attribute = [](int* value, auto which, int) { return give(value, cuda_attribute(which)); };
  api.context_retain = [](auto* context, int device) {
    return give(context, static_cast<cuda::ContextHandle>(pointer(device + 1)));
  };
  api.context_push = [](auto* context) {
    return give(&state().devices.emplace_back(), reinterpret_cast<std::intptr_t>(context) - 1);
  };
  api.context_pop = [](auto*) {
    state().devices.pop_back();
    return success;
  };
  api.context_synchronize = [] {
    ++state().waits_for_all_work;
    return state().result;
  };
  api.stream_create = [](auto*, unsigned flags) { return give(&state().stream_flags, flags); };
  api.allocate = [](auto* address, std::size_t size) {
    return allocate(reinterpret_cast<void**>(address), size);
  };
  api.allocate_host = [](void** address, std::size_t size, unsigned) { return allocate(address, size); };
  api.release = [](auto address) { return release(pointer(address)); };
  api.release_host = release;
  api.copy_to_device = [](auto to, auto* from, std::size_t size, auto) {
    return copy(pointer(to), from, size);
  };
  api.copy_to_host = [](auto* to, auto from, std::size_t size, auto) {
    return copy(to, pointer(from), size);
  };
  api.module_load = [](auto*, const void* code, auto...) {
    return load_module(static_cast<const char*>(code));
  };
  api.module_function = [](auto* function, auto, const char* name) {
    // A kernel keeps its entry point's name.
    return give(function, reinterpret_cast<cuda::FunctionHandle>(const_cast<char*>(name)));
  };
  api.function_attribute = [](int* value, auto which, auto) {
    return give(value, which == cuda::FunctionAttribute::max_threads_per_block ? 1024 : 0);
  };
  api.launch = [](auto function, unsigned groups, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                  unsigned shared_memory, auto...) {
    state().dynamic_shared_memory = shared_memory;
    state().launches.push_back({state().devices.back(), reinterpret_cast<char*>(function), groups, threads});
    return state().result;
  };
  return api;
}

hip::Runtime hip_table() {
  hip::Runtime hip{.api = cuda_table()};
  hip.get_device = [](int* device) { return give(device, state().devices.back()); };
  hip.set_device = [](int device) { return give(&state().devices.back(), device); };
  hip.take_last_error = [] { return std::exchange(state().last_error, success); };
  hip.error_name = hip.error_string = name_of;
  hip.properties = [](hip::Properties* properties, int device) {
    std::strcpy(properties->architecture.data(), architectures.at(device));
    return success;
  };
  hip.api.driver_version = [](int* version) { return give(version, 70'012'345); };
  hip.api.device_attribute = [](int* value, auto which, int device) {
    return give(value, hip_attribute(static_cast<hip::DeviceAttribute>(which), device));
  };
  return hip;
}

}  // namespace

State& state() {
  static State& instance = *new State;
  return instance;
}

// The loader asks a resolver for each symbol's address, so the tables above give the library its functions.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNELRY_EXPORT(symbol, function)                               \
  extern "C" decltype(function) resolve_##symbol() { return function; } \
  extern "C" __attribute__((ifunc("resolve_" #symbol))) std::remove_pointer_t<decltype(function)> symbol;
#define KERNELRY_FROM_CUDA(member, symbol, ...) KERNELRY_EXPORT(symbol, cuda_table().member)
#define KERNELRY_FROM_TWIN(member, symbol) KERNELRY_EXPORT(symbol, hip_table().api.member)
#define KERNELRY_FROM_HIP(member, symbol, ...) KERNELRY_EXPORT(symbol, hip_table().member)
// NOLINTEND(bugprone-macro-parentheses)
KERNELRY_CUDA_ENTRY_POINTS(KERNELRY_FROM_CUDA)
KERNELRY_HIP_TWINS(KERNELRY_FROM_TWIN)
KERNELRY_HIP_ENTRY_POINTS(KERNELRY_FROM_HIP)
KERNELRY_EXPORT(hipGetDevicePropertiesR0600, hip_table().properties)

// NVRTC calls this wherever it finds a driver.
extern "C" Result cuGetExportTable(const void**, const void*) { return cuda::result::not_found; }

}  // namespace kernelry::fake
