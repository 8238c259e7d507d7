#include "platform/input_file.hpp"

#include <bit>
#include <cerrno>
#include <system_error>

namespace kernelry::io {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  const bool is_regular = is_regular_file(path_, error);
  if (is_regular) size_ = file_size(path_, error);
  if (error) refuse("cannot be read: {}", error.message());
  if (!is_regular) refuse("is not a regular file");
  file_ = open_to_read(path_);
  if (!file_) refuse("cannot be read: {}", last_error());
}

void InputFile::seek(std::uint64_t position) {
  if (!seek_to(file_.get(), position)) refuse("cannot be read: {}", last_error());
  position_ = position;
}

void InputFile::require(std::uint64_t size, std::string_view what) const {
  if (size > remaining()) refuse("is cut short: {} takes {} bytes, and {} are left", what, size, remaining());
}

void InputFile::read(void* bytes, std::uint64_t size, std::string_view what) {
  require(size, what);
  if (size > 0 && std::fread(bytes, 1, size, file_.get()) != size) {
    refuse("cannot be read: {}", std::ferror(file_.get()) ? last_error() : "it shrank meanwhile");
  }
  position_ += size;
}

std::string InputFile::read_text(std::uint64_t size, std::string_view what) {
  require(size, what);
  std::string text(size, '\0');
  read(text.data(), size, what);
  return text;
}

std::uint64_t InputFile::read_little_endian(int size, std::string_view what) {
  std::uint64_t value = 0;
  read(&value, size, what);
  return value;
}

}  // namespace kernelry::io
