// Highway, with the target chosen at run time. A file of vector code is compiled once for each target:
//
//   #define HWY_TARGET_INCLUDE "ops/family/name_cpu.cpp"
//   #include <kernelry/extend/cpu/simd.hpp>
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
// and calls its functions through KERNELRY_BEST_TARGET. Highway's own chooser lives in a shared library,
// which every binary would have to carry.
#pragma once

#include <type_traits>

#include <kernelry/export.hpp>

#if defined(__x86_64__) || defined(_M_X64)
// AVX-512, AVX2 and the baseline. In Highway's numbering, a lower bit is a newer target.
#define HWY_DISABLED_TARGETS ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3)
#else
#define HWY_COMPILE_ONLY_STATIC
// Or Highway gives NEON functions a target of their own, which GCC's implicit constructors cannot inline.
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif

#define KERNELRY_BEST_TARGET(function)                                               \
  ::kernelry::best_target(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                          HWY_CHOOSE_AVX3(function))

// NOLINTBEGIN(bugprone-macro-parentheses): a template's name takes none
/// The same for a function template over float and double.
#define KERNELRY_FLOAT_FORM(function, dtype) \
  ((dtype) == DType::f64 ? KERNELRY_BEST_TARGET(function<double>) : KERNELRY_BEST_TARGET(function<float>))
// NOLINTEND(bugprone-macro-parentheses)

namespace kernelry {

enum class VectorLevel { baseline, avx2, avx512 };

/// The best that this processor has, and that KERNELRY_VECTORS allows.
KERNELRY_API VectorLevel vector_level();

template <class Function>
Function best_target(Function baseline, std::type_identity_t<Function> avx2,
                     std::type_identity_t<Function> avx512) {
  const VectorLevel level = vector_level();
  if (avx512 && level == VectorLevel::avx512) return avx512;
  return avx2 && level >= VectorLevel::avx2 ? avx2 : baseline;
}

}  // namespace kernelry
