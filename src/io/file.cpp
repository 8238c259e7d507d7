#include "io/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <random>
#include <system_error>

namespace kernelry::io {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) refuse("cannot be read: {}", last_error());
  if (!S_ISREG(status.st_mode)) refuse("is not a regular file");
  size_ = status.st_size;
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!file_) refuse("cannot be read: {}", last_error());
}

void InputFile::seek(std::uint64_t position) {
  if (fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0) {
    refuse("cannot be read: {}", last_error());
  }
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

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    file_.reset(std::fopen(path_.c_str(), "wbe"));
    if (!file_) refuse();
    return;
  }
  if (exists) {
    std::error_code error;
    target_ = std::filesystem::canonical(path_, error);
    if (error || access(target_.c_str(), W_OK) != 0) refuse();
  }
  std::random_device random;
  temporary_ = target_.parent_path() / formatted(".kernelry-{:08x}{:08x}", random(), random());
  file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
  if (!file_) refuse();
  if (exists) fchmod(fileno(file_.get()), status.st_mode & ALLPERMS);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::refuse() const {
  const std::string cause = last_error();
  fail(ErrorCode::bad_file, "{}: cannot be written: {}", path_.string(), cause);
}

void OutputFile::write(const void* bytes, std::size_t size) {
  if (size > 0 && std::fwrite(bytes, 1, size, file_.get()) != size) refuse();
}

void OutputFile::commit() {
  if (std::fclose(file_.release()) != 0) refuse();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) refuse();
  temporary_.clear();
}

}  // namespace kernelry::io
