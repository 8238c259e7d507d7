// A file whose every fault is bad_file, with the path and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/format.hpp"
#include "platform/files.hpp"

namespace kernelry::io {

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
    fail(ErrorCode::bad_file, "{}: {}", path_, formatted<Arguments...>(pattern, arguments...));
  }

private:
  std::filesystem::path path_;
  FileHandle file_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace kernelry::io
