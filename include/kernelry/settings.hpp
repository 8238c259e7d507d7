#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/export.hpp>

namespace kernelry {

/// The environment gives the defaults. The struct only ever grows at its end.
struct Settings {
  /// Makes a fallback to the CPU an error. KERNELRY_STRICT.
  bool strict = false;
  /// Compiled kernels are kept under it; empty keeps them in memory only. KERNELRY_CACHE_DIR.
  std::string cache_dir;
  /// KERNELRY_CACHE_MAX_MB.
  std::size_t cache_max_bytes = std::size_t{1} << 30;
  /// The most unused memory that each device's pool keeps; by default, up to half of the device's.
  std::size_t pool_max_bytes = SIZE_MAX;
  /// For work on the CPU; 0 is one for each processor that this process may use. KERNELRY_THREADS.
  int threads = 0;
  /// Folders searched first for NVRTC.
  std::vector<std::string> library_dirs;
  /// Hears of compilations, fallbacks and cache faults, on any thread. KERNELRY_LOG prints them to stderr.
  std::function<void(std::string_view message)> log;
};

KERNELRY_API Settings settings();
KERNELRY_API void set_settings(const Settings& settings);

/// Counts since the process began, over all devices. The struct only ever grows at its end.
struct Stats {
  std::int64_t compilations = 0;
  /// Kernels that were asked for again, and found compiled in memory.
  std::int64_t memory_hits = 0;
  std::int64_t disk_hits = 0;
  std::int64_t launches = 0;
  std::int64_t cpu_fallbacks = 0;
  /// Blocks that the pools took from a driver or the system.
  std::int64_t allocations = 0;
  /// Blocks that the pools reused.
  std::int64_t pool_hits = 0;
  std::int64_t bytes_in_use = 0;
  std::int64_t peak_bytes_in_use = 0;
  /// Unused, and kept for reuse.
  std::int64_t bytes_pooled = 0;
};

KERNELRY_API Stats stats();

}  // namespace kernelry
