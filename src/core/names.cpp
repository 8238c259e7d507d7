// The names of the public enums, in the order of their numbers.
#include <algorithm>
#include <array>

#include <kernelry/device.hpp>

#include "core/format.hpp"

namespace kernelry {
namespace {

using namespace std::string_view_literals;

constexpr std::array error_names{
    "invalid_argument"sv,      "index_out_of_range"sv, "kernel_not_found"sv, "backend_not_supported"sv,
    "backend_not_available"sv, "unsupported_dtype"sv,  "compile_failed"sv,   "launch_failed"sv,
    "out_of_memory"sv,         "device_lost"sv,        "bad_file"sv};
constexpr auto dtype_names = [] {
  std::array<std::string_view, dtype_table.size()> names;
  for (const DTypeInfo& info : dtype_table) names[static_cast<std::size_t>(info.dtype)] = info.name;
  return names;
}();
constexpr std::array language_names{"portable"sv, "cuda"sv,  "hip"sv, "opencl"sv,
                                    "glsl"sv,     "metal"sv, "ptx"sv, "spirv"sv};
constexpr std::array backend_names{"cpu"sv, "cuda"sv, "hip"sv, "vulkan"sv, "opencl"sv};

std::string_view name_at(const auto& names, std::size_t index) {
  return index < names.size() ? names[index] : "unknown";
}

template <class Enum>
Enum parse(const auto& names, std::string_view name, std::string_view kind, ErrorCode code) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) fail(code, "'{}' is not a {}: use one of {}", name, kind, joined(names));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view to_string(ErrorCode code) {
  return name_at(error_names, static_cast<std::size_t>(code) - 1);
}
std::string_view to_string(DType dtype) { return name_at(dtype_names, static_cast<std::size_t>(dtype)); }
std::string_view to_string(Backend backend) {
  return name_at(backend_names, static_cast<std::size_t>(backend));
}
std::string_view to_string(Language language) {
  return name_at(language_names, static_cast<std::size_t>(language));
}

DType parse_dtype(std::string_view name) {
  return parse<DType>(dtype_names, name, "dtype", ErrorCode::unsupported_dtype);
}

Language parse_language(std::string_view name) {
  return parse<Language>(language_names, name, "language", ErrorCode::invalid_argument);
}

}  // namespace kernelry
