#include "platform/driver_files.hpp"

#include "core/format.hpp"
#include "platform/environment.hpp"

namespace kernelry::platform {

const DriverFiles& driver_files() {
  static const DriverFiles& files = *new DriverFiles{
      .cuda = {"nvcuda.dll"},
      .opencl = {"OpenCL.dll"},
      .vulkan = {"vulkan-1.dll"},
      .spirv_cross = {"spirv-cross-c-shared.dll", "libspirv-cross-c-shared.dll"},
      .cublas = {"cublasLt64_13.dll", "cublasLt64_12.dll", "cublasLt64_11.dll"},
      .cudnn = {"cudnn64_9.dll", "cudnn64_8.dll"},
      .cudnn_parts = {"cudnn_graph64_9.dll", "cudnn_ops64_9.dll"},
      .hip = {"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"},
      .hiprtc = {"hiprtc0702.dll", "hiprtc0701.dll", "hiprtc0700.dll", "hiprtc0604.dll", "hiprtc0602.dll",
                 "hiprtc0601.dll", "hiprtc.dll"},
      .nvrtc = {{13, "nvrtc64_130_0.dll"}, {12, "nvrtc64_120_0.dll"}, {11, "nvrtc64_112_0.dll"}},
      .library_folders = {"bin/x64", "bin"},
      .nowhere = "NUL/"};
  return files;
}

std::string nvrtc_builtins_file(int major, int minor) {
  return formatted("nvrtc-builtins64_{}{}.dll", major, minor);
}

std::vector<std::string> cuda_roots() { return {variable("CUDA_HOME"), variable("CUDA_PATH")}; }
std::vector<std::string> hip_roots() { return {variable("ROCM_PATH"), variable("HIP_PATH")}; }

}  // namespace kernelry::platform
