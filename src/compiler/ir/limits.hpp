// What a source may ask of the front end. They bound its time, its memory and its stack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernelry::dialect {

inline constexpr std::size_t max_source_bytes = 1 << 20;
inline constexpr std::size_t max_tokens = 1 << 20;
inline constexpr std::size_t max_token_bytes = 1024;
/// For each stage that may pass over the same part of a source many times.
inline constexpr std::size_t max_visits = 1 << 22;
inline constexpr int max_include_depth = 32;
inline constexpr int max_nesting = 200;
inline constexpr int max_inlined_depth = 1000;
inline constexpr int max_constexpr_iterations = 1024;
inline constexpr std::size_t max_switch_labels = 128;
inline constexpr std::int64_t max_vector_length = 16;
inline constexpr std::size_t max_print_bytes = 1024;
inline constexpr std::int64_t max_value_scalars = 1 << 14;
inline constexpr std::int64_t max_shared_scalars = 1 << 18;
inline constexpr std::uint32_t max_parameter_bytes = 1 << 20;
inline constexpr std::int64_t max_workgroup_threads = 1024;
/// A longer table is read from memory. A shorter one compiles well, and may spare each launch a buffer.
inline constexpr std::int64_t longest_table_in_code = 32;

}  // namespace kernelry::dialect
