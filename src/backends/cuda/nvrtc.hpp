// NVRTC, the CUDA compiler as a library. It needs no driver or GPU.
#pragma once

#include <climits>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/cuda/rtc.hpp"

namespace kernelry::cuda {

#define KERNELRY_NVRTC_ENTRY_POINTS(X)                                 \
  X(version, nvrtcVersion, int, (int*, int*))                          \
  X(architecture_count, nvrtcGetNumSupportedArchs, int, (int*))        \
  X(architectures, nvrtcGetSupportedArchs, int, (int*))                \
  X(ptx_size, nvrtcGetPTXSize, int, (ProgramHandle, std::size_t*))     \
  X(ptx, nvrtcGetPTX, int, (ProgramHandle, char*))                     \
  X(cubin_size, nvrtcGetCUBINSize, int, (ProgramHandle, std::size_t*)) \
  X(cubin, nvrtcGetCUBIN, int, (ProgramHandle, char*))

struct NvrtcApi : RtcApi {
  KERNELRY_NVRTC_ENTRY_POINTS(KERNELRY_RTC_MEMBER)
};

class Nvrtc {
public:
  /// The newest that is here, up to a major version, since a driver runs no code from a later one; and that
  /// still compiles for the capability. Throws backend_not_available.
  static const Nvrtc& find(int newest_major = INT_MAX, int capability = INT_MAX);

  int major() const { return major_; }
  /// For cache keys. It does not start the compiler.
  const std::string& identity() const { return identity_; }

  /// A CUBIN for a compute capability, given as 90 for 9.0; or PTX, if that is newer than this compiler.
  Compiled compile(const KernelSource& source, int capability) const;
  /// For the oldest GPU that this compiler knows from that capability on, unless the source's options name
  /// one.
  Compiled compile_to_ptx(const KernelSource& source, int capability = 0) const;

private:
  explicit Nvrtc(const SharedLibrary& library);

  static std::unique_ptr<Nvrtc> search(int newest_major, int capability);
  /// Finishes loading the compiler.
  void start() const;
  /// Those of the toolkit's folders of headers that are installed.
  std::vector<std::string> include_folders() const;
  Compiled run(const KernelSource& source, const std::string& architecture, bool wants_ptx) const;

  SharedLibrary library_;
  NvrtcApi api_;
  int major_ = 0;
  int minor_ = 0;
  std::string identity_;
  mutable std::once_flag started_;
  /// In rising order.
  std::vector<int> capabilities_;
};

}  // namespace kernelry::cuda
