#pragma once

#include <atomic>
#include <string>

#include <kernelry/registry.hpp>

#include "runtime/device_state.hpp"

namespace kernelry::detail {

/// What a Kernel stands for: a source and its programs, or a function for the CPU.
class KernelState {
public:
  /// Errors start with the name. Without one, the kernel is called by its entry point.
  static Kernel make(const std::string& name, const KernelSource& source, Device device, DType dtype);
  static Kernel make(const std::string& name, const HostForm& function, Dim3 workgroup_size);

  DeviceState& device() const { return device_; }
  Dim3 workgroup_size() const { return source_.workgroup_size; }
  void launch(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;

private:
  KernelState(std::string name, KernelSource source, Device device, DType dtype);

  /// Compiled by the first launch that needs it.
  const backend::Kernel& wide_program() const;
  void launch_program(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;
  void call_function(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;

  std::string name_;
  KernelSource source_;
  DeviceState& device_;
  DType dtype_;
  std::uint32_t tag_ = 0;
  const backend::Kernel* program_ = nullptr;
  mutable std::atomic<const backend::Kernel*> wide_program_ = nullptr;
  HostForm function_;
};

/// Throws invalid_argument for what no device could run, such as a workgroup of no threads.
void validate(const KernelSource& source);

}  // namespace kernelry::detail
