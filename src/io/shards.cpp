#include "io/shards.hpp"

#include <nlohmann/json.hpp>

#include "platform/input_file.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::io {

std::map<std::string, std::filesystem::path> read_shard_index(const std::filesystem::path& path) {
  using nlohmann::json;
  constexpr std::uint64_t longest = 100'000'000;
  InputFile file(path);
  if (file.remaining() > longest)
    file.refuse("has {} bytes, and an index has {} at most", file.remaining(), longest);
  const auto limit_depth = [&](int depth, json::parse_event_t, const json&) {
    if (depth > 32) file.refuse("is nested too deeply");
    return true;
  };
  std::map<std::string, std::string> names;
  try {
    json::parse(file.read_text(file.remaining(), "the index"), limit_depth).at("weight_map").get_to(names);
  } catch (const json::exception& error) {
    file.refuse("is not the index of safetensors files: {}", error.what());
  }
  std::map<std::string, std::filesystem::path> files;
  for (const auto& [tensor, name] : names) {
    // A downloaded index must not reach the user's other files.
    const std::filesystem::path shard = platform::utf8_path(name);
    if (shard.extension() != ".safetensors" || shard.has_root_path() ||
        *shard.lexically_normal().begin() == ".." || name.find('\0') != name.npos)
      file.refuse("'{}' is in '{}', which must be a .safetensors file in the index's folder", tensor, name);
    files.emplace(tensor, path.parent_path() / shard.lexically_normal());
  }
  return files;
}

}  // namespace kernelry::io
