// The index of a model that is saved as several safetensors files.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace kernelry::io {

inline bool is_shard_index(const std::filesystem::path& path) { return path.extension() == ".json"; }

/// The file of each tensor.
std::map<std::string, std::filesystem::path> read_shard_index(const std::filesystem::path& path);

}  // namespace kernelry::io
