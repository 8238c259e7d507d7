// The few entry points of the CUDA driver that we use, declared here so that building needs no toolkit.
// The HIP back end fills the same table with its twins of them, and so shares the rest of this folder.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace kernelry::cuda {

using Result = int;
using Address = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableHandle = struct OpaqueExecutable*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

namespace result {
constexpr Result success = 0;
constexpr Result out_of_memory = 2;
constexpr Result not_found = 500;
constexpr Result not_ready = 600;
/// After one of these, every call in the context fails.
inline constexpr std::array sticky{4,   214, 220, 226, 700, 702, 709, 710, 714,
                                   715, 716, 717, 718, 719, 721, 810, 911};
}  // namespace result

enum class DeviceAttribute {
  max_threads_per_block = 1,
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  max_shared_memory = 8,
  warp_size = 10,
  multiprocessor_count = 16,
  capability_major = 75,
  capability_minor = 76,
  max_shared_memory_opt_in = 97,
};

enum class FunctionAttribute {
  max_threads_per_block = 0,
  static_shared_memory = 1,
  ptx_version = 5,
  max_dynamic_shared_memory = 8
};
enum class JitOption { error_log = 5, error_log_size = 6 };

constexpr unsigned stream_blocking = 0;
constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_disable_timing = 2;
constexpr int capture_relaxed = 2;
constexpr int map_of_u8 = 0;
constexpr int map_of_u16 = 1;
constexpr int map_of_u32 = 2;
constexpr int map_of_tf32 = 11;
constexpr int map_swizzles_128_bytes = 3;
constexpr int map_fetches_256_bytes = 3;

struct alignas(128) TileMap {
  std::array<std::uint64_t, 16> words{};
};

struct LaunchAttribute {
  /// An overlapping kernel may start before the one ahead of it has ended.
  enum Id { cluster_size = 4, overlaps = 6 };

  Id id;
  alignas(8) std::array<unsigned, 3> value;
  std::array<char, 52> unused{};
};

struct LaunchParameters {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_memory;
  StreamHandle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// The symbols carry the suffixes that cuda.h adds with macros.
#define KERNELRY_CUDA_ENTRY_POINTS(X)                                                                     \
  X(init, cuInit, (unsigned))                                                                             \
  X(driver_version, cuDriverGetVersion, (int*))                                                           \
  X(error_name, cuGetErrorName, (Result, const char**))                                                   \
  X(error_string, cuGetErrorString, (Result, const char**))                                               \
  X(device_count, cuDeviceGetCount, (int*))                                                               \
  X(device_get, cuDeviceGet, (int*, int))                                                                 \
  X(device_name, cuDeviceGetName, (char*, int, int))                                                      \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t*, int))                                              \
  X(device_attribute, cuDeviceGetAttribute, (int*, DeviceAttribute, int))                                 \
  X(context_retain, cuDevicePrimaryCtxRetain, (ContextHandle*, int))                                      \
  X(context_current, cuCtxGetCurrent, (ContextHandle*))                                                   \
  X(context_push, cuCtxPushCurrent_v2, (ContextHandle))                                                   \
  X(context_pop, cuCtxPopCurrent_v2, (ContextHandle*))                                                    \
  X(context_synchronize, cuCtxSynchronize, ())                                                            \
  X(allocate, cuMemAlloc_v2, (Address*, std::size_t))                                                     \
  X(release, cuMemFree_v2, (Address))                                                                     \
  X(allocate_host, cuMemHostAlloc, (void**, std::size_t, unsigned))                                       \
  X(release_host, cuMemFreeHost, (void*))                                                                 \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, (Address, const void*, std::size_t, StreamHandle))              \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, (void*, Address, std::size_t, StreamHandle))                      \
  X(copy_on_device, cuMemcpyDtoDAsync_v2, (Address, Address, std::size_t, StreamHandle))                  \
  X(stream_create, cuStreamCreate, (StreamHandle*, unsigned))                                             \
  X(stream_destroy, cuStreamDestroy_v2, (StreamHandle))                                                   \
  X(stream_synchronize, cuStreamSynchronize, (StreamHandle))                                              \
  X(stream_wait, cuStreamWaitEvent, (StreamHandle, EventHandle, unsigned))                                \
  X(capture_begin, cuStreamBeginCapture_v2, (StreamHandle, int))                                          \
  X(capture_end, cuStreamEndCapture, (StreamHandle, GraphHandle*))                                        \
  X(capture_status, cuStreamIsCapturing, (StreamHandle, int*))                                            \
  X(capture_mode_exchange, cuThreadExchangeStreamCaptureMode, (int*))                                     \
  X(graph_destroy, cuGraphDestroy, (GraphHandle))                                                         \
  X(graph_instantiate, cuGraphInstantiateWithFlags, (ExecutableHandle*, GraphHandle, unsigned long long)) \
  X(graph_launch, cuGraphLaunch, (ExecutableHandle, StreamHandle))                                        \
  X(executable_destroy, cuGraphExecDestroy, (ExecutableHandle))                                           \
  X(event_create, cuEventCreate, (EventHandle*, unsigned))                                                \
  X(event_destroy, cuEventDestroy_v2, (EventHandle))                                                      \
  X(event_record, cuEventRecord, (EventHandle, StreamHandle))                                             \
  X(event_query, cuEventQuery, (EventHandle))                                                             \
  X(event_synchronize, cuEventSynchronize, (EventHandle))                                                 \
  X(event_elapsed, cuEventElapsedTime, (float*, EventHandle, EventHandle))                                \
  X(module_load, cuModuleLoadDataEx, (ModuleHandle*, const void*, unsigned, JitOption*, void**))          \
  X(module_unload, cuModuleUnload, (ModuleHandle))                                                        \
  X(module_function, cuModuleGetFunction, (FunctionHandle*, ModuleHandle, const char*))                   \
  X(function_attribute, cuFuncGetAttribute, (int*, FunctionAttribute, FunctionHandle))                    \
  X(function_set_attribute, cuFuncSetAttribute, (FunctionHandle, FunctionAttribute, int))                 \
  X(launch, cuLaunchKernel,                                                                               \
    (FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle,  \
     void**, void**))

// Null on HIP, and where the driver is older than 11.8, 12.0, 12.4 and 12.5.
#define KERNELRY_CUDA_OPTIONAL_ENTRY_POINTS(X)                                                              \
  X(launch_with, cuLaunchKernelEx, (const LaunchParameters*, FunctionHandle, void**, void**))               \
  X(map_tiles, cuTensorMapEncodeTiled,                                                                      \
    (TileMap*, int, unsigned, void*, const std::int64_t*, const std::int64_t*, const int*, const int*, int, \
     int, int, int))                                                                                        \
  X(function_parameter, cuFuncGetParamInfo, (FunctionHandle, std::size_t, std::size_t*, std::size_t*))      \
  X(context_record, cuCtxRecordEvent, (ContextHandle, EventHandle))

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_DECLARE(member, symbol, parameters) Result(*member) parameters = nullptr;
  KERNELRY_CUDA_ENTRY_POINTS(KERNELRY_DECLARE)
  KERNELRY_CUDA_OPTIONAL_ENTRY_POINTS(KERNELRY_DECLARE)
#undef KERNELRY_DECLARE
  /// HIP keeps a thread's last error, which another library would take for its own.
  void (*forget_error)() = [] {};

  /// Throws backend_not_available.
  static Api load();

  /// As "CUDA_ERROR_NO_DEVICE (no CUDA-capable device is detected)".
  std::string describe(Result code) const;
  /// For a call that finds or starts a device. Throws backend_not_available.
  void require(Result code, const char* action) const;
};

}  // namespace kernelry::cuda
