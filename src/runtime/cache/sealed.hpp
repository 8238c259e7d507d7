// Parts that follow one another in a file or a string, each with its kind, its version and a checksum.
#pragma once

#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/serial.hpp"

namespace kernelry::serial {

/// `kind` is a few letters, the last of which is the version.
inline std::string seal(std::string_view kind, std::string_view contents) {
  Writer part{std::string(kind)};
  part(disk_cache::checksum(contents), contents);
  return part.bytes;
}

/// The contents of every part. Throws bad_file.
inline std::vector<std::string_view> unseal(std::string_view kind, std::string_view bytes) {
  std::vector<std::string_view> parts;
  while (!bytes.empty()) {
    if (!bytes.starts_with(kind)) fail(ErrorCode::bad_file, "it is of another kind or version than {}", kind);
    std::uint64_t checksum = 0;
    std::string_view& contents = parts.emplace_back();
    Reader(bytes.substr(kind.size()))(checksum, contents);
    if (checksum != disk_cache::checksum(contents)) fail(ErrorCode::bad_file, "it is damaged");
    bytes.remove_prefix(contents.data() + contents.size() - bytes.data());
  }
  return parts;
}

}  // namespace kernelry::serial
