#pragma once

#include <mutex>
#include <optional>
#include <string>

#include <kernelry/registry.hpp>

#include "core/append_only_map.hpp"
#include "runtime/cache/program_cache.hpp"

namespace kernelry::detail {

/// What a Kernel stands for: a source and its programs, or a function for the CPU.
class KernelState {
public:
  /// Errors start with the name. Without one, the kernel is called by its entry point.
  static Kernel make(const std::string& name, const KernelSource& source, Device device, DType dtype);
  /// The function's launches are checked against the source that it stands in for, if that has any text.
  static Kernel make(const std::string& name, const HostForm& function, const KernelSource& source,
                     DType dtype);

  ~KernelState() { specializations_.clear(); }

  DeviceState& device() const { return device_; }
  Dim3 workgroup_size() const { return source_.workgroup_size; }
  void launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;
  bool is_host_code() const { return bool(function_); }

private:
  KernelState(std::string name, KernelSource source, Device device, DType dtype);

  /// Gives the signature, which is the declared one if the kernel awaits the dtypes of its `auto` buffers.
  Signature compile_default(const std::string& label);
  /// The kernel for what its optional and `auto` buffers are given. The first such launch compiles it.
  const KernelState& specialized(std::span<const KernelArgument> arguments) const;
  /// Compiled by the first launch that needs it.
  const Program& wide_program() const;
  void launch_program(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;
  /// With a contiguous copy in the place of each view that its buffer cannot take, which is written back if
  /// need be.
  void launch_copies(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;
  void call_function(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;

  std::string name_;
  KernelSource source_;
  DeviceState& device_;
  DType dtype_;
  std::uint32_t tag_ = 0;
  Program program_;
  mutable std::mutex wide_mutex_;
  mutable Program wide_program_;
  /// All of them, if one is an optional or `auto` buffer; else none.
  std::vector<Parameter> open_parameters_;
  /// By a character for each such buffer.
  mutable AppendOnlyMap<std::string, std::unique_ptr<KernelState>, 4> specializations_;
  HostForm function_;
  std::optional<Signature> function_signature_;
};

/// Throws invalid_argument for what no device could run, such as a workgroup of no threads.
void validate(const KernelSource& source);

}  // namespace kernelry::detail
