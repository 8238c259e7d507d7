#pragma once

#include <filesystem>
#include <string_view>

#include "platform/input_file.hpp"

namespace kernelry::io {

/// Writes a file that ends with its writer, unless it takes the path's place on commit(). A pipe or a device
/// is written directly. Every fault is bad_file.
class OutputFile {
public:
  enum class Kind {
    /// A user's file. It is synced to the disk, follows links, and keeps the old file's permissions.
    document,
    /// Private, and not synced: its reader must check it. It replaces whatever is at the path.
    cache_entry,
  };

  explicit OutputFile(std::filesystem::path path, Kind kind = Kind::document);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// What it will replace, with links followed; empty for a pipe or a device.
  const std::filesystem::path& target() const { return target_; }

  void write(const void* bytes, std::size_t size);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void write_little_endian(std::uint64_t value, int size) { write(&value, size); }
  /// Waits until a document's bytes are on the disk.
  void flush();
  void commit();

private:
  void open_document();
  void open_draft();
  [[noreturn]] void refuse() const;

  std::filesystem::path path_;
  Kind kind_;
  std::filesystem::path target_;
  /// Set while the new file has a name of its own.
  std::filesystem::path draft_;
  FileHandle file_;
};

/// Removes the drafts that dead writers have left.
void remove_abandoned_drafts(const std::filesystem::path& folder);

}  // namespace kernelry::io
