#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include <kernelry/registry.hpp>
#include <kernelry/tuner.hpp>

namespace kernelry {

/// For a Tunable whose default, 0, stands for what the caller's own rule gives.
inline std::int64_t pick_or(std::int64_t usual, const Tunable& choice, Device device, DType dtype,
                            const Shape& sizes) {
  const std::int64_t tuned = choice.pick(device, dtype, sizes);
  return tuned != 0 ? tuned : usual;
}

/// A source that is compiled for each dtype, workgroup size and set of constants that it is asked for:
///
///   const KernelTemplate scale({.operation = "scale", .source = "kernel scale(...) { ... }",
///                               .dtypes = {DType::f32, DType::f16}, .constants = {{"PACK", 4}}});
///   scale.get(device, dtype, {128}, {pack}).launch(Groups{count}, x, y, columns);
class KERNELRY_API KernelTemplate {
public:
  static constexpr std::size_t max_constants = 24;
  /// As the value of a constant that is a dtype, it stands for T.
  static constexpr int own_dtype = -1;

  /// A macro that each call to get() may give another value.
  struct Constant {
    std::string name;
    std::int64_t default_value;
    /// Its value is a DType's number. The macro is then that type, and NAME_VALUE the type that reading it
    /// gives.
    bool is_dtype = false;
    /// It names an optional buffer, and its value says whether that will be present. No program is then
    /// compiled for the other case.
    bool is_presence = false;
  };

  static Constant presence_of(std::string buffer) { return {std::move(buffer), 1, false, true}; }

  struct Description {
    /// With one, it is registered, and must live until the process ends.
    std::string module;
    std::string operation;
    std::string variant;
    /// What errors call the source. With no source, it names one of the library's own files.
    std::string file;
    std::string source;
    std::string entry_point;
    std::vector<DType> dtypes;
    Dim3 workgroup_size{256};
    Defines defines;
    std::vector<Constant> constants;
    /// With these, as in KernelSource, the file is native: CUDA C++ if it ends in .cu, else GLSL.
    std::string parameters;
    bool uses_tensor_cores = false;
    /// Files that the source includes, by name.
    std::map<std::string, std::string> headers;
  };

  explicit KernelTemplate(Description description);
  ~KernelTemplate();
  KernelTemplate(const KernelTemplate&) = delete;
  KernelTemplate& operator=(const KernelTemplate&) = delete;

  /// The values go to the constants in order, and those left out keep their defaults. A repeated call takes
  /// no lock and builds no string. A dtype that is not listed is unsupported_dtype.
  const Kernel& get(Device device, DType dtype, Dim3 workgroup_size,
                    std::span<const std::int64_t> values) const;
  const Kernel& get(Device device, DType dtype, Dim3 workgroup_size,
                    std::initializer_list<std::int64_t> values = {}) const {
    return get(device, dtype, workgroup_size, std::span(values.begin(), values.size()));
  }
  const Kernel& get(Device device, DType dtype) const {
    return get(device, dtype, description().workgroup_size);
  }

  const Description& description() const;

  class State;

private:
  /// A registered one is never freed, so that an operator still works in a static destructor.
  const State* state_;
};

}  // namespace kernelry
