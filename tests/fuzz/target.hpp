#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <kernelry/error.hpp>

namespace kernelry::fuzz {

/// A parser may take an input or refuse it with its own code. All else is a fault.
struct Target {
  std::string_view name;
  void (*parse)(std::string_view input);
  ErrorCode refusal;
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
  /// Whether an input is in the dialect, and so is best changed token by token.
  bool has_tokens = false;
};

extern const Target kernel_target;
extern const Target expression_target;
extern const Target npy_target;
extern const Target safetensors_target;
extern const Target gguf_target;
extern const Target shards_target;
extern const Target idx_target;
extern const Target cache_target;

/// Makes the input a fault unless it holds.
void require(bool holds, std::string_view what);

/// A name in a folder of this process's own.
std::filesystem::path scratch(std::string_view name);
std::string read_file(const std::filesystem::path& path);
std::filesystem::path write_file(const std::filesystem::path& path, std::string_view bytes);

/// Replaces, inserts or removes a few tokens. Most changes to bytes would end at the first syntax error.
std::string mutate_tokens(std::string_view text, unsigned seed);

}  // namespace kernelry::fuzz
