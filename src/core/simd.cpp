#include <algorithm>
#include <array>

#include <kernelry/extend/cpu/simd.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry {
namespace {

VectorLevel processor_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return VectorLevel::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return avx512 ? VectorLevel::avx512 : VectorLevel::avx2;
#else
  return VectorLevel::baseline;
#endif
}

VectorLevel allowed_level() {
  constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
  const std::string name = environment("KERNELRY_VECTORS");
  const auto* found = std::ranges::find(names, name.empty() ? names.back() : name);
  if (found == names.end())
    fail(ErrorCode::invalid_argument, "KERNELRY_VECTORS is '{}', and must be one of {}", name, joined(names));
  return static_cast<VectorLevel>(found - names.begin());
}

}  // namespace

VectorLevel vector_level() {
  static const VectorLevel level = std::min(processor_level(), allowed_level());
  return level;
}

}  // namespace kernelry
