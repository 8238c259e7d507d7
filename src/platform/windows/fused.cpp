// mingw-w64's own fma rounds more than once, so these take its place.
#ifdef __MINGW32__
#include <cmath>

#include "platform/shared_library.hpp"

namespace kernelry::platform {
namespace {

template <class Real>
auto fma_of_windows(const char* name) {
  Real (*function)(Real, Real, Real) = nullptr;
  SharedLibrary({"ucrtbase.dll"}).bind(function, name);
  return function;
}

}  // namespace
}  // namespace kernelry::platform

extern "C" double fma(double a, double b, double c) {
  static const auto function = kernelry::platform::fma_of_windows<double>("fma");
  return function(a, b, c);
}

extern "C" float fmaf(float a, float b, float c) {
  static const auto function = kernelry::platform::fma_of_windows<float>("fmaf");
  return function(a, b, c);
}
#endif
