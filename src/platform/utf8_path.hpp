#pragma once

#include <filesystem>
#include <string_view>

namespace kernelry::platform {

/// On Windows, a path's own constructor may take the text to be in another encoding.
inline std::filesystem::path utf8_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

/// And its `string` may give another.
inline std::string utf8_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace kernelry::platform
