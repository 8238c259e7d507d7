#include "platform/vectors.hpp"

#include <intrin.h>

#include <array>

namespace kernelry::platform {

[[gnu::target("xsave")]] VectorLevel usable_vectors() {
  const auto cpuid = [](int leaf) {
    std::array<int, 4> registers{};
    __cpuidex(registers.data(), leaf, 0);
    return registers;
  };
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  enum Register { eax, ebx, ecx };
  constexpr unsigned fma = 1 << 12, xgetbv = 1 << 27;
  constexpr unsigned avx2 = 1 << 5, bmi2 = 1 << 8;
  constexpr unsigned avx512f = 1 << 16, avx512dq = 1 << 17, avx512bw = 1 << 30, avx512vl = 1U << 31;
  constexpr unsigned avx_state = 0x06, avx512_state = 0xe6;

  if (cpuid(0)[eax] < 7 || !has(cpuid(1)[ecx], fma | xgetbv)) return VectorLevel::baseline;
  const auto kept = static_cast<unsigned>(_xgetbv(0));
  const unsigned features = cpuid(7)[ebx];
  if (!has(kept, avx_state) || !has(features, avx2 | bmi2)) return VectorLevel::baseline;
  const bool avx512 = has(kept, avx512_state) && has(features, avx512f | avx512dq | avx512bw | avx512vl);
  return avx512 ? VectorLevel::avx512 : VectorLevel::avx2;
}

}  // namespace kernelry::platform
