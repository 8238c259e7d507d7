// Files whose every fault is bad_file, with the path and the cause.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

#include "core/format.hpp"

namespace kernelry::io {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

class InputFile {
public:
  explicit InputFile(std::filesystem::path path);

  std::uint64_t position() const { return position_; }
  std::uint64_t remaining() const { return size_ - position_; }
  void seek(std::uint64_t position);

  /// `what` names the part, should the file end inside it.
  void require(std::uint64_t size, std::string_view what) const;
  void read(void* bytes, std::uint64_t size, std::string_view what);
  std::string read_text(std::uint64_t size, std::string_view what);
  std::uint64_t read_little_endian(int size, std::string_view what);

  template <class... Arguments>
  [[noreturn]] void refuse(Pattern<Arguments...> pattern, const Arguments&... arguments) const {
    fail(ErrorCode::bad_file, "{}: {}", path_.string(), formatted<Arguments...>(pattern, arguments...));
  }

private:
  std::filesystem::path path_;
  FileHandle file_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

/// Writes beside the path, and takes its place on commit(). A pipe or a device is written directly.
class OutputFile {
public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(const void* bytes, std::size_t size);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void write_little_endian(std::uint64_t value, int size) { write(&value, size); }
  void commit();

private:
  [[noreturn]] void refuse() const;

  std::filesystem::path path_;
  /// The file that a link points to.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  FileHandle file_;
};

}  // namespace kernelry::io
