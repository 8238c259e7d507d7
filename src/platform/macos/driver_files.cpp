#include "platform/driver_files.hpp"

#include "core/format.hpp"

namespace kernelry::platform {

const DriverFiles& driver_files() {
  // CUDA and HIP do not exist for macOS. Their names only fail to load, as on a machine without the drivers.
  static const DriverFiles& files =
      *new DriverFiles{.cuda = {"libcuda.dylib"},
                       .opencl = {"/System/Library/Frameworks/OpenCL.framework/OpenCL"},
                       // dyld does not search Homebrew's folder, nor always the Vulkan SDK's. MoltenVK also
                       // works with no loader.
                       .vulkan = {"libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib",
                                  "/usr/local/lib/libvulkan.1.dylib", "libMoltenVK.dylib",
                                  "/opt/homebrew/lib/libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib"},
                       .spirv_cross = {"libspirv-cross-c-shared.0.dylib"},
                       .cublas = {"libcublasLt.dylib"},
                       .cudnn = {"libcudnn.dylib"},
                       .hip = {"libamdhip64.7.dylib", "libamdhip64.dylib"},
                       .hiprtc = {"libhiprtc.7.dylib", "libhiprtc.dylib"},
                       .nvrtc = {{0, "libnvrtc.dylib"}},
                       .library_folders = {"lib"},
                       .nowhere = "/dev/null/"};
  return files;
}

std::string nvrtc_builtins_file(int major, int minor) {
  return formatted("libnvrtc-builtins.{}.{}.dylib", major, minor);
}

std::vector<std::string> cuda_roots() { return {}; }
std::vector<std::string> hip_roots() { return {}; }

}  // namespace kernelry::platform
