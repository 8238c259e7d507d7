// The command's text is UTF-8, which on Windows a path's own conversions need not assume.
#pragma once

#include <filesystem>
#include <string>

namespace kernelry::cli {

inline std::filesystem::path utf8_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

inline std::string utf8_text(const std::u8string& text) { return {text.begin(), text.end()}; }
inline std::string utf8_text(const std::filesystem::path& path) { return utf8_text(path.u8string()); }

}  // namespace kernelry::cli
