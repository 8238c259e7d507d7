#pragma once

#include <optional>
#include <vector>

#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/window.hpp>

namespace kernelry {

/// How window_blocks.kr cuts the targets into blocks, one for each thread.
struct KERNELRY_API WindowBlocks {
  /// Nothing, if the window is too large for a thread's registers.
  static std::optional<WindowBlocks> plan(const Sliding& sliding);

  /// Those of window_blocks.kr, and then the kernel's own OPTION.
  static std::vector<KernelTemplate::Constant> declared_constants();
  /// Of a workgroup. A CPU's stays within a row, which may be short.
  static int threads(Device device);
  std::array<std::int64_t, 15> constants(const Window& window, std::int64_t option = 0) const;

  std::int64_t per_plane() const { return counts.z.value * counts.y.value * counts.x.value; }

  std::int64_t rows;
  std::int64_t columns;
  /// They run along the rows, or in channels-last images along the channels.
  std::int64_t source_pack;
  std::int64_t target_pack;
  VolumeSizes counts;
};

}  // namespace kernelry
