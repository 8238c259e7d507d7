#include "runtime/cache/includes.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/cache/serial.hpp"

namespace kernelry {
namespace {

bool is_word_character(unsigned char character) { return std::isalnum(character) != 0 || character == '_'; }

/// Its last word and the extension, so that no folder or spelling of a path can hide a file.
std::string_view name_ending_at(std::string_view text, std::size_t dot) {
  std::size_t start = dot;
  while (start > 0 && is_word_character(text[start - 1])) --start;
  return text.substr(start, dot + 3 - start);
}

bool has_name(std::string_view path, std::string_view name) {
  return path.ends_with(name) && name_ending_at(path, path.size() - 3) == name;
}

bool is_in_comment_line(std::string_view text, std::size_t position) {
  const std::size_t line = text.rfind('\n', position) + 1;
  return text.substr(text.find_first_not_of(" \t", line)).starts_with("//");
}

std::vector<std::string_view> file_names_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (std::size_t dot = text.find(".kr"); dot != std::string_view::npos; dot = text.find(".kr", dot + 1)) {
    const bool ends_here = dot + 3 == text.size() || !is_word_character(text[dot + 3]);
    if (ends_here && !is_in_comment_line(text, dot)) names.push_back(name_ending_at(text, dot));
  }
  return names;
}

}  // namespace

std::vector<const EmbeddedFile*> reachable_files(const KernelSource& source,
                                                 std::span<const EmbeddedFile> files) {
  std::vector<std::string_view> unread{source.source};
  for (const auto& [name, text] : source.headers) unread.emplace_back(text);
  for (const auto& [name, value] : source.defines) unread.emplace_back(value);
  unread.insert(unread.end(), source.options.begin(), source.options.end());

  std::vector<const EmbeddedFile*> reached;
  while (!unread.empty()) {
    const std::vector<std::string_view> names = file_names_in(unread.back());
    unread.pop_back();
    for (const std::string_view name : names) {
      const auto is_named = [&](const EmbeddedFile& file) { return has_name(file.path, name); };
      const auto is_header = [&](const auto& header) { return has_name(header.first, name); };
      const bool is_known = std::any_of(files.begin(), files.end(), is_named) ||
                            std::any_of(source.headers.begin(), source.headers.end(), is_header);
      for (const EmbeddedFile& file : files) {
        if ((is_known && !is_named(file)) || std::count(reached.begin(), reached.end(), &file) > 0) continue;
        reached.push_back(&file);
        unread.push_back(file.text);
      }
    }
  }
  return reached;
}

disk_cache::Key library_digest(const KernelSource& source) {
  serial::Writer description;
  description(compiler_digest());
  for (const EmbeddedFile* file : reachable_files(source))
    description(file->path, disk_cache::checksum(file->text));
  return disk_cache::key_of(description.bytes);
}

}  // namespace kernelry
