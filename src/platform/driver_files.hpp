// What the drivers and the vendors' libraries are called on this system, and where they are installed.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace kernelry::platform {

/// Each list has the newest first.
struct DriverFiles {
  using Names = std::vector<std::string>;

  Names cuda, opencl, vulkan, spirv_cross, cublas, cudnn;
  /// What cuDNN 9 loads as it starts.
  Names cudnn_parts;
  /// The last of each has no version, as in PyTorch's wheels.
  Names hip, hiprtc;
  /// By major version, or 0 for a name that has none.
  std::vector<std::pair<int, std::string>> nvrtc;
  /// The folders of a toolkit that hold its libraries.
  Names library_folders;
  /// A folder that cannot exist.
  std::string nowhere;
};

const DriverFiles& driver_files();
std::string nvrtc_builtins_file(int major, int minor);

/// Where a toolkit may be. Some may be empty.
std::vector<std::string> cuda_roots();
std::vector<std::string> hip_roots();

}  // namespace kernelry::platform
