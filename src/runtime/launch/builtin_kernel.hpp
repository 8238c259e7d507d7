#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include <kernelry/registry.hpp>
#include <kernelry/tuner.hpp>

#include "core/append_only_map.hpp"

namespace kernelry {

namespace dialect {
class HostFunction;
}

/// For a Tunable whose default, 0, stands for what the caller's own rule gives.
inline std::int64_t pick_or(std::int64_t usual, const Tunable& choice, Device device, DType dtype,
                            const Shape& sizes) {
  const std::int64_t tuned = choice.pick(device, dtype, sizes);
  return tuned != 0 ? tuned : usual;
}

/// Registers an embedded kernel file for some dtypes. It must live until the process ends:
///
///   const BuiltinKernel rows({.module = "nn", .operation = "softmax", .file = "ops/softmax/softmax.kr",
///                             .dtypes = {DType::f32, DType::f16}, .constants = {{"PACK", 4}}});
///   rows.get(device, dtype, {128}, {pack}).launch(Groups{count}, x, y, columns);
class BuiltinKernel {
public:
  static constexpr std::size_t max_constants = 20;

  /// A macro that each call to get() may give another value.
  struct Constant {
    std::string name;
    std::int64_t default_value;
  };

  struct Description {
    /// With none, it is not registered, and may end at any time.
    std::string module;
    std::string operation;
    std::string variant;
    /// Its path from src/.
    std::string file;
    std::string entry_point;
    std::vector<DType> dtypes;
    Dim3 workgroup_size{256};
    Defines defines;
    std::vector<Constant> constants;
    /// With these, as in KernelSource, the file is native: CUDA C++ if it ends in .cu, else GLSL.
    std::string parameters;
    bool uses_tensor_cores = false;
  };

  explicit BuiltinKernel(Description description);
  ~BuiltinKernel();
  BuiltinKernel(const BuiltinKernel&) = delete;
  BuiltinKernel& operator=(const BuiltinKernel&) = delete;

  /// The values go to the constants in order, and those left out keep their defaults. A repeated call takes
  /// no lock and builds no string. A dtype that is not listed is unsupported_dtype.
  const Kernel& get(Device device, DType dtype, Dim3 workgroup_size,
                    std::span<const std::int64_t> values) const;
  const Kernel& get(Device device, DType dtype, Dim3 workgroup_size,
                    std::initializer_list<std::int64_t> values = {}) const {
    return get(device, dtype, workgroup_size, std::span(values.begin(), values.size()));
  }
  const Kernel& get(Device device, DType dtype) const {
    return get(device, dtype, description_.workgroup_size);
  }

  /// A helper function of the same source, for the CPU, cached in the same way.
  const dialect::HostFunction& host_function(std::string_view name, DType dtype,
                                             std::initializer_list<std::int64_t> values = {}) const;

  const Description& description() const { return description_; }
  KernelId id(DType dtype) const;
  /// With the constants at their defaults.
  KernelSource source() const;

  /// All of them, as a list for the registry to read.
  static const BuiltinKernel* first();
  const BuiltinKernel* next() const { return next_; }

private:
  using Values = std::array<std::int64_t, max_constants>;

  struct KernelKey {
    Device device;
    DType dtype;
    Dim3 workgroup_size;
    Values values;
    friend bool operator==(const KernelKey&, const KernelKey&) = default;
  };

  struct FunctionKey {
    std::string_view name;
    DType dtype;
    Values values;
    friend bool operator==(const FunctionKey&, const FunctionKey&) = default;
  };

  struct Function;

  Values with_defaults(std::span<const std::int64_t> values) const;
  std::uint64_t hash(DType dtype, const Values& values) const;
  Defines defines_for(DType dtype, const Values& values) const;

  /// A registered one frees nothing, so that an operator still works in a static destructor.
  const Description& description_;
  const BuiltinKernel* next_;
  mutable AppendOnlyMap<KernelKey, Kernel> kernels_;
  mutable AppendOnlyMap<FunctionKey, const Function*, 4> functions_;
};

}  // namespace kernelry
