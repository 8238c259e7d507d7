// HIP's runtime and hipRTC on top of CUDA's driver and NVRTC, so that the HIP back end's host code runs on
// NVIDIA's GPUs.
#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <string>
#include <vector>

#include "backends/hip/api.hpp"

namespace {

thread_local int chosen_device = 0;

CUdevice_attribute in_cuda(kernelry::hip::DeviceAttribute attribute) {
  using enum kernelry::hip::DeviceAttribute;
  switch (attribute) {
    case integrated: return CU_DEVICE_ATTRIBUTE_INTEGRATED;
    case max_grid_x: return CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X;
    case max_grid_y: return CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y;
    case max_grid_z: return CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z;
    case max_threads_per_block: return CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    case multiprocessor_count: return CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    case max_shared_memory: return CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK;
    case warp_size: return CU_DEVICE_ATTRIBUTE_WARP_SIZE;
  }
  return CU_DEVICE_ATTRIBUTE_MAX;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
// Where the two take the same arguments, HIP's symbol resolves to CUDA's function.
#define FORWARD(name, twin)               \
  auto resolve_##name() { return &twin; } \
  decltype(twin) name __attribute__((ifunc("resolve_" #name)));
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

FORWARD(hipInit, cuInit)
FORWARD(hipGetDeviceCount, cuDeviceGetCount)
FORWARD(hipDeviceGet, cuDeviceGet)
FORWARD(hipDeviceGetName, cuDeviceGetName)
FORWARD(hipDeviceTotalMem, cuDeviceTotalMem)
FORWARD(hipDeviceSynchronize, cuCtxSynchronize)
FORWARD(hipMalloc, cuMemAlloc)
FORWARD(hipFree, cuMemFree)
FORWARD(hipHostMalloc, cuMemHostAlloc)
FORWARD(hipHostFree, cuMemFreeHost)
FORWARD(hipMemcpyHtoDAsync, cuMemcpyHtoDAsync)
FORWARD(hipMemcpyDtoHAsync, cuMemcpyDtoHAsync)
FORWARD(hipMemcpyDtoDAsync, cuMemcpyDtoDAsync)
FORWARD(hipStreamCreateWithFlags, cuStreamCreate)
FORWARD(hipStreamDestroy, cuStreamDestroy)
FORWARD(hipStreamSynchronize, cuStreamSynchronize)
FORWARD(hipStreamWaitEvent, cuStreamWaitEvent)
FORWARD(hipStreamBeginCapture, cuStreamBeginCapture)
FORWARD(hipStreamEndCapture, cuStreamEndCapture)
FORWARD(hipStreamIsCapturing, cuStreamIsCapturing)
FORWARD(hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode)
FORWARD(hipGraphDestroy, cuGraphDestroy)
FORWARD(hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags)
FORWARD(hipGraphLaunch, cuGraphLaunch)
FORWARD(hipGraphExecDestroy, cuGraphExecDestroy)
FORWARD(hipEventCreateWithFlags, cuEventCreate)
FORWARD(hipEventDestroy, cuEventDestroy)
FORWARD(hipEventRecord, cuEventRecord)
FORWARD(hipEventQuery, cuEventQuery)
FORWARD(hipEventSynchronize, cuEventSynchronize)
FORWARD(hipEventElapsedTime, cuEventElapsedTime)
FORWARD(hipModuleLoadDataEx, cuModuleLoadDataEx)
FORWARD(hipModuleUnload, cuModuleUnload)
FORWARD(hipModuleGetFunction, cuModuleGetFunction)
FORWARD(hipFuncGetAttribute, cuFuncGetAttribute)
FORWARD(hipModuleLaunchKernel, cuLaunchKernel)

FORWARD(hiprtcGetErrorString, nvrtcGetErrorString)
FORWARD(hiprtcCreateProgram, nvrtcCreateProgram)
FORWARD(hiprtcDestroyProgram, nvrtcDestroyProgram)
FORWARD(hiprtcAddNameExpression, nvrtcAddNameExpression)
FORWARD(hiprtcGetLoweredName, nvrtcGetLoweredName)
FORWARD(hiprtcGetProgramLogSize, nvrtcGetProgramLogSize)
FORWARD(hiprtcGetProgramLog, nvrtcGetProgramLog)
FORWARD(hiprtcGetCodeSize, nvrtcGetCUBINSize)
FORWARD(hiprtcGetCode, nvrtcGetCUBIN)

int hipRuntimeGetVersion(int* version) {
  *version = 60'300'000;
  return 0;
}

int hipSetDevice(int device) {
  CUcontext context = nullptr;
  if (const CUresult failure = cuDevicePrimaryCtxRetain(&context, device)) return failure;
  chosen_device = device;
  return cuCtxSetCurrent(context);
}

/// In HIP, a thread that has chosen no device is on the first.
int hipGetDevice(int* device) {
  *device = chosen_device;
  return hipSetDevice(chosen_device);
}

int hipGetLastError() { return 0; }

const char* hipGetErrorName(CUresult code) {
  const char* text = nullptr;
  return cuGetErrorName(code, &text) == CUDA_SUCCESS ? text : "unknown";
}

const char* hipGetErrorString(CUresult code) {
  const char* text = nullptr;
  return cuGetErrorString(code, &text) == CUDA_SUCCESS ? text : "unknown";
}

int hipDeviceGetAttribute(int* value, kernelry::hip::DeviceAttribute attribute, int device) {
  return cuDeviceGetAttribute(value, in_cuda(attribute), device);
}

/// A card with no matrix instructions, since NVRTC has none of AMD's.
int hipGetDevicePropertiesR0600(kernelry::hip::Properties* properties, int) {
  properties->architecture = {"gfx1030"};
  return 0;
}

int hiprtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  int major = 0;
  int minor = 0;
  if (cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, chosen_device) ||
      cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, chosen_device))
    return NVRTC_ERROR_INTERNAL_ERROR;
  const std::string architecture = "--gpu-architecture=sm_" + std::to_string(10 * major + minor);
  // The prelude has these only for AMD's compiler.
  std::vector<const char*> options{
      architecture.c_str(), "-Dkr_divide_u32(a,b)=(u32(a)/u32(b))", "-Dkr_divide_u64(a,b)=(u64(a)/u64(b))",
      "-Dkr_remainder_u32(a,b)=(u32(a)%u32(b))", "-Dkr_remainder_u64(a,b)=(u64(a)%u64(b))"};
  std::copy_if(given, given + count, std::back_inserter(options), [](std::string_view option) {
    return option != "-O3" && !option.starts_with("--offload-arch");
  });
  return nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
}
}
// NOLINTEND(readability-identifier-naming)
