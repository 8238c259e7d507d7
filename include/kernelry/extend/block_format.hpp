// How quantized weights are stored. One decoder serves every quantized operator, and GGUF files:
//
//   add_block_format({.name = "signs", .weights = 32, .bytes = 6, .source = R"(
//     #include <kernelry/blocks.kr>
//     f32 signs(auto block, u32 run, u32 i) {
//       return half_at(block, 0) * (bits_at(block, 2 + i / 8, i % 8, 1) != 0 ? 1 : -1);
//     })"});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kernelry/export.hpp>

namespace kernelry {

struct BlockFormat {
  /// Letters, digits and underscores.
  std::string name;
  /// In one block: a multiple of 32, and the bytes that those take.
  std::int64_t weights;
  std::int64_t bytes;
  /// In the dialect. `f32 NAME(auto block, u32 run, u32 i)` gives weight number 32 run + i, through the
  /// helpers of <kernelry/blocks.kr>.
  std::string source;
  /// Whether the source also has `void encode_NAME(auto weight, auto put)`, which `quantize` calls.
  bool encodes = false;
  std::optional<std::uint32_t> gguf_type;
};

/// It lasts until the process ends. A name or a GGUF type that is taken is invalid_argument.
KERNELRY_API const BlockFormat& add_block_format(BlockFormat format);
/// Throws invalid_argument, which lists the names.
KERNELRY_API const BlockFormat& find_block_format(std::string_view name);
/// Null if there is none.
KERNELRY_API const BlockFormat* block_format_of(std::uint32_t gguf_type);

}  // namespace kernelry
