#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <type_traits>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "core/backend.hpp"

namespace kernelry::opencl {

#define KERNELRY_OPENCL_ENTRY_POINTS(X) \
  X(clBuildProgram)                     \
  X(clCreateBuffer)                     \
  X(clCreateCommandQueue)               \
  X(clCreateContext)                    \
  X(clCreateKernel)                     \
  X(clCreateProgramWithBinary)          \
  X(clCreateProgramWithSource)          \
  X(clCreateSubBuffer)                  \
  X(clEnqueueBarrierWithWaitList)       \
  X(clEnqueueCopyBuffer)                \
  X(clEnqueueMapBuffer)                 \
  X(clEnqueueMarkerWithWaitList)        \
  X(clEnqueueNDRangeKernel)             \
  X(clEnqueueReadBuffer)                \
  X(clEnqueueUnmapMemObject)            \
  X(clEnqueueWriteBuffer)               \
  X(clFinish)                           \
  X(clFlush)                            \
  X(clGetCommandQueueInfo)              \
  X(clGetDeviceIDs)                     \
  X(clGetDeviceInfo)                    \
  X(clGetEventInfo)                     \
  X(clGetEventProfilingInfo)            \
  X(clGetKernelArgInfo)                 \
  X(clGetKernelInfo)                    \
  X(clGetKernelWorkGroupInfo)           \
  X(clGetMemObjectInfo)                 \
  X(clGetPlatformIDs)                   \
  X(clGetPlatformInfo)                  \
  X(clGetProgramBuildInfo)              \
  X(clGetProgramInfo)                   \
  X(clReleaseCommandQueue)              \
  X(clReleaseContext)                   \
  X(clReleaseEvent)                     \
  X(clReleaseKernel)                    \
  X(clReleaseMemObject)                 \
  X(clReleaseProgram)                   \
  X(clRetainCommandQueue)               \
  X(clRetainMemObject)                  \
  X(clSetKernelArg)                     \
  X(clWaitForEvents)

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNELRY_DECLARE(name) decltype(&::name) name = nullptr;
  KERNELRY_OPENCL_ENTRY_POINTS(KERNELRY_DECLARE)
#undef KERNELRY_DECLARE
};

/// Loads the library the first time. Throws backend_not_available.
const Api& api();

/// Running out of memory is out_of_memory; any other failure has the code given.
void check(cl_int status, const char* action, ErrorCode code = ErrorCode::launch_failed);

struct Release {
  void operator()(cl_command_queue handle) const { api().clReleaseCommandQueue(handle); }
  void operator()(cl_context handle) const { api().clReleaseContext(handle); }
  void operator()(cl_event handle) const { api().clReleaseEvent(handle); }
  void operator()(cl_kernel handle) const { api().clReleaseKernel(handle); }
  void operator()(cl_mem handle) const { api().clReleaseMemObject(handle); }
  void operator()(cl_program handle) const { api().clReleaseProgram(handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that gives a new handle, and its status through a last argument.
template <class Function, class... Arguments>
auto create(const char* action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = function(arguments..., &status);
  Owned<decltype(handle)> owned(handle);
  check(status, action);
  return owned;
}

/// Calls one of the clGet...Info functions, for a value or a string.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), "a query");
    value.resize(size);
    if (size > 0) check(function(arguments..., size, value.data(), nullptr), "a query");
    value.resize(std::char_traits<char>::length(value.c_str()));
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    check(function(arguments..., sizeof value, &value, nullptr), "a query");
  }
  return value;
}

struct Buffer : backend::Memory {
  Buffer(Owned<cl_mem> buffer, std::size_t bytes) : owned(std::move(buffer)) {
    handle = owned.get();
    size = bytes;
  }

  Owned<cl_mem> owned;
  /// Never 0. Unlike the handle, it is not used again once the buffer is gone.
  const std::uint64_t serial = ++made;

private:
  static inline std::atomic<std::uint64_t> made = 0;
};

struct Context {
  const backend::Device& device;
  cl_device_id id;
  Owned<cl_context> handle;
};

}  // namespace kernelry::opencl
