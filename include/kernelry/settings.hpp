#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/export.hpp>

namespace kernelry {

/// When cuBLASLt and cuDNN take the place of our kernels. The numbers are fixed: the C ABI uses them.
enum class VendorUse {
  off,
  /// Where the tuner has found them faster.
  tuned,
  /// Wherever they take the case.
  always,
};

KERNELRY_API std::string_view to_string(VendorUse use);
/// From "off", "tuned" or "always".
KERNELRY_API VendorUse parse_vendor_use(std::string_view name);

/// The environment gives the defaults. The struct only ever grows at its end.
struct Settings {
  /// Makes a fallback to the CPU an error. KERNELRY_STRICT.
  bool strict = false;
  /// Compiled kernels are kept under it; empty keeps them in memory only. KERNELRY_CACHE_DIR.
  std::string cache_dir;
  /// KERNELRY_CACHE_MAX_MB.
  std::size_t cache_max_bytes = std::size_t{1} << 30;
  /// The most unused memory that each device's pool keeps. The default is half of a GPU's memory, and for the
  /// host follows the recent peak of use.
  std::size_t pool_max_bytes = SIZE_MAX;
  /// For work on the CPU; 0 is one for each processor that this process may use. KERNELRY_THREADS.
  int threads = 0;
  /// Folders searched first for NVRTC, cuBLASLt and cuDNN.
  std::vector<std::string> library_dirs;
  /// Hears of compilations, fallbacks and cache faults, on any thread. KERNELRY_LOG prints them to stderr.
  std::function<void(std::string_view message)> log;
  /// KERNELRY_VENDORS.
  VendorUse vendors = VendorUse::tuned;
  /// A thread that runs a kernel on the CPU calls it every 50 ms. What it throws stops the kernel, and
  /// reaches the caller of the launch.
  std::function<void()> check_interrupt;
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
  /// Work that cuBLASLt or cuDNN did.
  std::int64_t vendor_calls = 0;
};

KERNELRY_API Stats stats();

}  // namespace kernelry
