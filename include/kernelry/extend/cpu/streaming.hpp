// An ordinary store first reads its cache line from memory, which nearly halves the speed of writing a result
// that is too large to stay in the cache. A streamed store writes a whole line, and reads nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#ifdef _MSC_VER
#include <xmmintrin.h>
#endif

#include <kernelry/export.hpp>

namespace kernelry {

inline constexpr std::size_t cache_line = 64;

/// The second-level cache of one core, in bytes.
KERNELRY_API std::size_t core_cache_size();

/// Whether a result of this many bytes is best streamed, on this processor.
KERNELRY_API bool is_worth_streaming(std::size_t size);

/// As memcpy. Other threads may not see the bytes until this one calls finish_streaming.
KERNELRY_API void stream_bytes(void* to, const void* from, std::size_t size);
KERNELRY_API void finish_streaming();

/// Asks for a line that will soon be used, and need not exist, to come to the cache of level 1 or 2. GCC
/// drops a call of this that it has not inlined.
template <int level = 2, bool for_writing = false>
[[gnu::always_inline]] inline void prefetch(const void* base, std::ptrdiff_t offset = 0) {
  const auto* line = reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + offset);
#ifdef _MSC_VER
  _mm_prefetch(line, level == 1 ? _MM_HINT_T0 : _MM_HINT_T1);
#else
  __builtin_prefetch(line, for_writing, 4 - level);
#endif
}

}  // namespace kernelry
