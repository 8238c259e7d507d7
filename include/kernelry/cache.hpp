// The disk cache of compiled kernels.
#pragma once

#include <cstddef>
#include <string>

#include <kernelry/export.hpp>

namespace kernelry {

/// The struct only ever grows at its end.
struct CacheInfo {
  /// Where the entries are; empty if there is no disk cache.
  std::string directory;
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::size_t max_bytes = 0;
};

KERNELRY_API CacheInfo cache_info();

/// Removes every entry, and no other file. Throws bad_file if one cannot be removed.
KERNELRY_API void clear_cache();

/// Puts in the cache the kernels that runs with KERNELRY_RECORD set to this file have used, and gives their
/// number. The devices that they ran on must be here. Throws bad_file if one cannot be stored.
KERNELRY_API std::size_t warm_cache(const std::string& record);

}  // namespace kernelry
