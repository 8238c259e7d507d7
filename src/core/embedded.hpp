// The kernel files under src/, which the build embeds by their paths from there.
#pragma once

#include <span>
#include <string_view>

namespace kernelry {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

std::span<const EmbeddedFile> embedded_files();

/// Changes with any embedded file and with the dialect's translator, so cache keys hold it.
std::string_view embedded_digest();

inline const EmbeddedFile* find_embedded(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return &file;
  }
  return nullptr;
}

}  // namespace kernelry
