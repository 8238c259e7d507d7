#pragma once

#include <string_view>

#include "runtime/cache/disk_cache.hpp"
#include "runtime/device/device_state.hpp"

namespace kernelry {

struct ProgramRequest {
  const KernelSource& source;
  DType dtype;
  bool wide_index;
  /// For the log.
  std::string_view name;
};

/// None for a program that is not kept on disk.
std::optional<disk_cache::Key> disk_key(const detail::DeviceState& device, const ProgramRequest& request);

/// Once nothing holds it, it may be unloaded, after the work that was queued by then.
using Program = std::shared_ptr<const backend::Kernel>;

/// From memory, else from disk, else precompiled, else compiled. Threads that ask for one program wait for
/// one compilation, and nothing else waits.
Program find_program(detail::DeviceState& device, const ProgramRequest& request);

/// The same without the memory, as in a new process.
std::unique_ptr<backend::Kernel> load_or_compile(detail::DeviceState& device, const ProgramRequest& request);

}  // namespace kernelry
