#include <kernelry/extend/cpu/streaming.hpp>

#include <algorithm>
#include <cstring>

#include "platform/host.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/streaming.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void stream_lines(std::byte* to, const std::byte* from, std::size_t size) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t i = 0; i < size; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + i)), d,
               reinterpret_cast<std::uint8_t*>(to + i));
  }
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

std::size_t core_cache_size() {
  static const std::size_t size = platform::cache_size(2).value_or(1 << 20);
  return size;
}

bool is_worth_streaming(std::size_t size) {
  // A result shares the last cache with its inputs and with other cores. Arm's cores stream unasked.
  static const std::size_t least =
      vector_level() == VectorLevel::baseline
          ? SIZE_MAX
          : std::clamp<std::size_t>(platform::cache_size(3).value_or(0) / 4, 4 << 20, 16 << 20);
  return size >= least;
}

void stream_bytes(void* to, const void* from, std::size_t size) {
  static const auto best = KERNELRY_BEST_TARGET(stream_lines);
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  const std::size_t head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  const std::size_t tail = (size - head) % cache_line;
  if (head > 0) std::memcpy(target, source, head);
  best(target + head, source + head, size - head - tail);
  if (tail > 0) std::memcpy(target + size - tail, source + size - tail, tail);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace kernelry
#endif
