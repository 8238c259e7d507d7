// What std::filesystem and the streams cannot do. Every fault is bad_file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace kernelry::io {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// Null on a fault, which errno names. The file can be replaced while it is open.
FileHandle open_to_read(const std::filesystem::path& path);
/// False on a fault, which errno names.
bool seek_to(std::FILE* file, std::uint64_t position);

/// Throws, with what errno says.
[[noreturn]] void fail_on(const std::string& path);

/// False if the folder is absent. Throws if a user other than this one or an administrator can write to it.
bool exists_privately(const std::filesystem::path& folder);
/// With its missing parents.
void make_private_folder(const std::filesystem::path& folder);

/// In one write, so that threads and processes can share the file.
void append(const std::filesystem::path& path, std::string_view bytes);

}  // namespace kernelry::io
