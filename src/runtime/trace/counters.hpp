#pragma once

#include <atomic>
#include <cstdint>

namespace kernelry {

/// What stats() reads.
struct Counters {
  using Counter = std::atomic<std::int64_t>;

  Counter compilations;
  Counter memory_hits;
  Counter disk_hits;
  Counter launches;
  Counter cpu_fallbacks;
  Counter allocations;
  Counter pool_hits;
  Counter bytes_in_use;
  Counter peak_bytes_in_use;
  Counter bytes_pooled;
  Counter vendor_calls;
};

inline constinit Counters counters{};

}  // namespace kernelry
