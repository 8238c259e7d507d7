#include "runtime/trace/counters.hpp"

#include <kernelry/settings.hpp>

namespace kernelry {

Stats stats() {
  return {.compilations = counters.compilations,
          .memory_hits = counters.memory_hits,
          .disk_hits = counters.disk_hits,
          .launches = counters.launches,
          .cpu_fallbacks = counters.cpu_fallbacks,
          .allocations = counters.allocations,
          .pool_hits = counters.pool_hits,
          .bytes_in_use = counters.bytes_in_use,
          .peak_bytes_in_use = counters.peak_bytes_in_use,
          .bytes_pooled = counters.bytes_pooled,
          .vendor_calls = counters.vendor_calls};
}

}  // namespace kernelry
