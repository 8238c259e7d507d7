#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/export.hpp>

namespace kernelry {

/// The numbers are fixed: the C ABI uses them. ptx and spirv are binaries.
enum class Language { portable, cuda, hip, opencl, glsl, metal, ptx, spirv };

KERNELRY_API std::string_view to_string(Language language);

/// The inverse of to_string. Throws invalid_argument.
KERNELRY_API Language parse_language(std::string_view name);

/// A count along three axes.
struct Dim3 {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr std::int64_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr std::int64_t product() const { return x * y * z; }
  friend bool operator==(const Dim3&, const Dim3&) = default;
};

using Defines = std::map<std::string, std::string>;

/// A kernel's text and what it needs of a device. The struct only ever grows at its end.
struct KernelSource {
  std::string source;
  Language language = Language::portable;
  /// May be left empty where a portable source has one kernel, and in GLSL.
  std::string entry_point;
  Dim3 workgroup_size{256};
  /// The bytes that the kernel requires. A portable kernel's are counted for it.
  std::size_t shared_memory = 0;
  bool uses_tensor_cores = false;
  /// A native kernel's signature in the dialect's syntax: "in f32 x[], out f32 y[], i32 n".
  std::string parameters;
  Defines defines;
  /// Passed to the target's compiler.
  std::vector<std::string> options;
  /// What `#include "name"` finds, by name.
  std::map<std::string, std::string> headers;
  /// The name that error messages give the source.
  std::string file_name;
  /// What `precompile` made of this portable source. It is tried first.
  std::string precompiled;

  friend bool operator==(const KernelSource&, const KernelSource&) = default;
};

}  // namespace kernelry
