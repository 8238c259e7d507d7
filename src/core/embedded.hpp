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

/// Changes with the code that translates a kernel, and with the files that it puts ahead of every source.
std::string_view compiler_digest();
/// Changes with that, and with any embedded file.
std::string_view embedded_digest();

inline const EmbeddedFile* find_embedded(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return &file;
  }
  return nullptr;
}

}  // namespace kernelry
