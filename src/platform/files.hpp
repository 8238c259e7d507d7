// What std::filesystem and the streams cannot do. Every fault is bad_file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kernelry::io {

/// Throws, with what errno says.
[[noreturn]] void fail_on(const std::string& path);

/// False if the folder is absent. Throws if a user other than this one or root can write to it.
bool exists_privately(const std::filesystem::path& folder);
/// With its missing parents.
void make_private_folder(const std::filesystem::path& folder);

/// In one write, so that threads and processes can share the file.
void append(const std::filesystem::path& path, std::string_view bytes);

}  // namespace kernelry::io
