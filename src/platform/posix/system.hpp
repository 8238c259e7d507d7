// What Linux and macOS each do in their own way, for the files that they share.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kernelry::platform {

/// Where caches go, under the user's home.
extern const char* const home_cache_folder;

/// A file to write that has no name until name_file gives it one. Negative if the folder can hold none.
int open_nameless_file(const std::filesystem::path& folder, int mode);
/// These two are false, with errno set, if they fail.
bool name_file(int file, const std::filesystem::path& path);
bool sync_to_disk(int file);

void advise_huge_pages(void* data, std::size_t size);

std::vector<std::filesystem::path> loaded_libraries();
/// Whether dlopen's error says only that there is no such file.
bool means_absent(std::string_view error, const std::string& file);
bool is_kernelry_library(std::string_view file_name);

}  // namespace kernelry::platform
