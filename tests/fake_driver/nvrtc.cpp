// Stands in for an NVRTC that knows the GPUs from OLDEST on, and compiles nothing.
#include "backends/cuda/nvrtc.hpp"

extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = MAJOR;
  return *minor = 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = 2;
  return 0;
}

int nvrtcGetSupportedArchs(int* capabilities) {
  capabilities[0] = OLDEST;
  capabilities[1] = 90;
  return 0;
}

#define KERNELRY_ABSENT(name) \
  void name() {}
#define KERNELRY_PREFIXED(member, symbol, ...) KERNELRY_ABSENT(nvrtc##symbol)
KERNELRY_RTC_ENTRY_POINTS(KERNELRY_PREFIXED)
KERNELRY_ABSENT(nvrtcGetPTXSize)
KERNELRY_ABSENT(nvrtcGetPTX)
KERNELRY_ABSENT(nvrtcGetCUBINSize)
KERNELRY_ABSENT(nvrtcGetCUBIN)
}
