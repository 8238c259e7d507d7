#pragma once

#include <kernelry/extend/kernel_template.hpp>

#include "core/append_only_map.hpp"

namespace kernelry {

// A nested class would be exported with the public one.
class [[gnu::visibility("hidden")]] KernelTemplate::State {
public:
  explicit State(Description given);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  const Kernel& get(Device device, DType dtype, Dim3 workgroup_size, std::span<const std::int64_t> values)
      const;

  KernelId id(DType dtype) const;
  /// With the constants at their defaults.
  KernelSource source() const;

  /// Those that are registered, as a list for the registry to read.
  static const State* first();
  const State* next() const { return next_; }

  const Description description;

private:
  using Values = std::array<std::int64_t, max_constants>;

  struct KernelKey {
    Device device;
    DType dtype;
    Dim3 workgroup_size;
    Values values;
    friend bool operator==(const KernelKey&, const KernelKey&) = default;
  };

  Values with_defaults(std::span<const std::int64_t> values) const;
  std::uint64_t hash(DType dtype, const Values& values) const;
  Defines defines_for(DType dtype, const Values& values) const;

  const State* next_;
  mutable AppendOnlyMap<KernelKey, Kernel> kernels_;
};

}  // namespace kernelry
