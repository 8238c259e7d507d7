#pragma once

#include <filesystem>
#include <string_view>

#include "platform/input_file.hpp"

namespace kernelry::io {

/// Writes a file with no name, which takes the path's place on commit(). A pipe or a device is written
/// directly. Every fault is bad_file.
class OutputFile {
public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// What it will replace, with links followed; empty for a pipe or a device.
  const std::filesystem::path& target() const { return target_; }

  void write(const void* bytes, std::size_t size);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void write_little_endian(std::uint64_t value, int size) { write(&value, size); }
  /// Waits until the bytes are on the disk.
  void flush();
  void commit();

private:
  int open_draft();
  [[noreturn]] void refuse() const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  /// Set while the new file has a name of its own.
  std::filesystem::path draft_;
  FileHandle file_;
};

}  // namespace kernelry::io
