#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string_view>

namespace kernelry::platform {

/// The first word of each of an owner's notes, by the note's type. It reads the file and runs none of it.
/// Throws bad_file if that is not a whole shared library.
std::multimap<std::uint32_t, std::uint32_t> library_notes(const std::filesystem::path& path,
                                                          std::string_view owner);

}  // namespace kernelry::platform
