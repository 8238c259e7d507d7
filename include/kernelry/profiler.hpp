#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <kernelry/device.hpp>

namespace kernelry {

namespace detail {
class Trace;
}

/// The struct only ever grows at its end.
struct TraceRecord {
  std::string name;
  /// "kernel", "copy", "compile" or "graph".
  std::string_view category;
  /// A device and its queue, or the host and its thread.
  std::string track;
  /// On std::chrono::steady_clock.
  double start_us;
  double duration_us;
  /// That its buffers span.
  std::size_t bytes;
  /// As "matmul=sm90"; empty if the work is no variant's.
  std::string variant;
  /// Unset for the host's own work.
  std::optional<Device> device;
  /// When it was queued, and by whom.
  double queued_us;
  std::thread::id thread;
};

/// Times every thread's kernels, copies and compilations, from its construction until stop() or its end.
class KERNELRY_API Profiler {
public:
  Profiler();

  /// These wait for the work so far.
  void stop() const;
  std::vector<TraceRecord> records() const;
  /// A table of each kernel's calls, time and GB/s, the longest first.
  std::string summary() const;
  /// Writes a trace that Perfetto opens. Throws bad_file.
  void save(const std::filesystem::path& path) const;

private:
  std::shared_ptr<detail::Trace> trace_;
};

/// The summary of a saved trace. Throws bad_file.
KERNELRY_API std::string summarize_trace(const std::filesystem::path& path);

}  // namespace kernelry
