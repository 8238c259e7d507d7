#include "platform/driver_files.hpp"

#include "core/format.hpp"
#include "platform/environment.hpp"

namespace kernelry::platform {

const DriverFiles& driver_files() {
  static const DriverFiles& files = *new DriverFiles{
      .cuda = {"libcuda.so.1", "libcuda.so"},
      .opencl = {"libOpenCL.so.1", "libOpenCL.so"},
      .vulkan = {"libvulkan.so.1", "libvulkan.so"},
      .spirv_cross = {"libspirv-cross-c-shared.so.0"},
      .cublas = {"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"},
      .cudnn = {"libcudnn.so.9", "libcudnn.so.8"},
      .cudnn_parts = {"libcudnn_graph.so.9", "libcudnn_ops.so.9"},
      .hip = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"},
      .hiprtc = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"},
      .nvrtc = {{13, "libnvrtc.so.13"}, {12, "libnvrtc.so.12"}, {11, "libnvrtc.so.11.2"}, {0, "libnvrtc.so"}},
      .library_folders = {"lib64", "lib"},
      .nowhere = "/dev/null/"};
  return files;
}

std::string nvrtc_builtins_file(int major, int minor) {
  return formatted("libnvrtc-builtins.so.{}.{}", major, minor);
}

std::vector<std::string> cuda_roots() {
  return {variable("CUDA_HOME"), variable("CUDA_PATH"), "/usr/local/cuda"};
}
std::vector<std::string> hip_roots() { return {variable("ROCM_PATH"), "/opt/rocm"}; }

}  // namespace kernelry::platform
