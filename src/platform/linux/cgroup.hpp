// A container sees all of the machine's processors and memory, and may have only a part of them.
#pragma once

#include <cstdint>
#include <filesystem>

namespace kernelry::cpu {

/// The tightest limits of the process's control groups and their parents, in version 1 or 2.
struct CgroupLimits {
  explicit CgroupLimits(const std::filesystem::path& root = "/");

  std::int64_t memory = INT64_MAX;
  /// Whose time it may use, rounded up.
  std::int64_t processors = INT64_MAX;
};

}  // namespace kernelry::cpu
