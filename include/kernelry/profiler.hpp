#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <kernelry/export.hpp>

namespace kernelry {

namespace detail {
class Trace;
}

/// Times every thread's kernels, copies and compilations, from its construction until stop() or its end.
class KERNELRY_API Profiler {
public:
  Profiler();

  /// These three wait for the work so far.
  void stop() const;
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
