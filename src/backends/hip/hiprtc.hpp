// hipRTC, the HIP compiler as a library. It needs no driver or GPU.
#pragma once

#include "backends/cuda/rtc.hpp"

namespace kernelry::hip {

#define KERNELRY_HIPRTC_ENTRY_POINTS(X)                                     \
  X(code_size, hiprtcGetCodeSize, int, (cuda::ProgramHandle, std::size_t*)) \
  X(code, hiprtcGetCode, int, (cuda::ProgramHandle, char*))

struct HiprtcApi : cuda::RtcApi {
  KERNELRY_HIPRTC_ENTRY_POINTS(KERNELRY_RTC_MEMBER)
};

class Hiprtc {
public:
  /// Throws backend_not_available.
  static const Hiprtc& find();

  /// For cache keys.
  const std::string& identity() const { return identity_; }
  /// A code object for an architecture such as "gfx90a".
  cuda::Compiled compile(KernelSource source, const std::string& architecture) const;

private:
  explicit Hiprtc(const SharedLibrary& library);

  HiprtcApi api_;
  std::string identity_;
};

}  // namespace kernelry::hip
