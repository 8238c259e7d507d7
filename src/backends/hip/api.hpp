// The HIP runtime, in the form of the CUDA back end's table. Its results and flags have CUDA's numbers.
#pragma once

#include "backends/cuda/api.hpp"
#include "platform/shared_library.hpp"

namespace kernelry::hip {

using cuda::Result;

enum class DeviceAttribute {
  integrated = 16,
  max_grid_x = 29,
  max_grid_y = 30,
  max_grid_z = 31,
  max_threads_per_block = 56,
  multiprocessor_count = 63,
  max_shared_memory = 74,
  warp_size = 87,
};

/// HIP 6's layout.
struct alignas(8) Properties {
  std::array<char, 1160> before;
  /// As "gfx90a:sramecc+:xnack-".
  std::array<char, 256> architecture;
  std::array<char, 56> after;
};

// The members of cuda::Api that HIP has twins of.
#define KERNELRY_HIP_TWINS(X)                                  \
  X(init, hipInit)                                             \
  X(driver_version, hipRuntimeGetVersion)                      \
  X(device_count, hipGetDeviceCount)                           \
  X(device_get, hipDeviceGet)                                  \
  X(device_name, hipDeviceGetName)                             \
  X(device_memory, hipDeviceTotalMem)                          \
  X(device_attribute, hipDeviceGetAttribute)                   \
  X(context_synchronize, hipDeviceSynchronize)                 \
  X(allocate, hipMalloc)                                       \
  X(release, hipFree)                                          \
  X(allocate_host, hipHostMalloc)                              \
  X(release_host, hipHostFree)                                 \
  X(copy_to_device, hipMemcpyHtoDAsync)                        \
  X(copy_to_host, hipMemcpyDtoHAsync)                          \
  X(copy_on_device, hipMemcpyDtoDAsync)                        \
  X(stream_create, hipStreamCreateWithFlags)                   \
  X(stream_destroy, hipStreamDestroy)                          \
  X(stream_synchronize, hipStreamSynchronize)                  \
  X(stream_wait, hipStreamWaitEvent)                           \
  X(capture_begin, hipStreamBeginCapture)                      \
  X(capture_end, hipStreamEndCapture)                          \
  X(capture_status, hipStreamIsCapturing)                      \
  X(capture_mode_exchange, hipThreadExchangeStreamCaptureMode) \
  X(graph_destroy, hipGraphDestroy)                            \
  X(graph_instantiate, hipGraphInstantiateWithFlags)           \
  X(graph_launch, hipGraphLaunch)                              \
  X(executable_destroy, hipGraphExecDestroy)                   \
  X(event_create, hipEventCreateWithFlags)                     \
  X(event_destroy, hipEventDestroy)                            \
  X(event_record, hipEventRecord)                              \
  X(event_query, hipEventQuery)                                \
  X(event_synchronize, hipEventSynchronize)                    \
  X(event_elapsed, hipEventElapsedTime)                        \
  X(module_load, hipModuleLoadDataEx)                          \
  X(module_unload, hipModuleUnload)                            \
  X(module_function, hipModuleGetFunction)                     \
  X(function_attribute, hipFuncGetAttribute)                   \
  X(launch, hipModuleLaunchKernel)

// What the other members are made from.
#define KERNELRY_HIP_ENTRY_POINTS(X)                    \
  X(get_device, hipGetDevice, Result, (int*))           \
  X(set_device, hipSetDevice, Result, (int))            \
  X(take_last_error, hipGetLastError, Result, ())       \
  X(error_name, hipGetErrorName, const char*, (Result)) \
  X(error_string, hipGetErrorString, const char*, (Result))

struct Runtime {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_DECLARE(member, symbol, result, parameters) result(*member) parameters = nullptr;
  KERNELRY_HIP_ENTRY_POINTS(KERNELRY_DECLARE)
#undef KERNELRY_DECLARE
  Result (*properties)(Properties*, int) = nullptr;
  cuda::Api api;

  /// Throws backend_not_available.
  static const Runtime& get();
};

/// Loads one of ROCm's libraries, such as "libhiprtc", in version 6 or 7. A copy that the process holds comes
/// first, and then one beside the runtime that it holds. Throws backend_not_available.
SharedLibrary load_library(const std::vector<std::string>& files);

}  // namespace kernelry::hip
