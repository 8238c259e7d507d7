#pragma once

#include <cstdint>
#include <functional>

#include <kernelry/export.hpp>

namespace kernelry::cpu {

/// Calls body(begin, end) over [0, count) on the thread pool, in pieces of `grain` or more, and rethrows the
/// first exception. Work that is one piece, or that is asked for inside a piece, stays on this thread.
KERNELRY_API void parallel_for(std::int64_t count, std::int64_t grain,
                               const std::function<void(std::int64_t, std::int64_t)>& body);

/// How many threads parallel_for uses, the caller's among them.
KERNELRY_API int thread_count();

}  // namespace kernelry::cpu
