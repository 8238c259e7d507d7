// What a source may ask of the front end. They bound its time, its memory and its stack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernelry::dialect {

inline constexpr std::size_t max_source_bytes = 1 << 20;
inline constexpr std::size_t max_tokens = 1 << 20;
inline constexpr int max_include_depth = 32;
inline constexpr int max_nesting = 200;
inline constexpr std::int64_t max_value_scalars = 1 << 14;
inline constexpr std::int64_t max_shared_scalars = 1 << 18;
inline constexpr std::int64_t max_workgroup_threads = 1024;

}  // namespace kernelry::dialect
