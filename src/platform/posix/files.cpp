#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "core/format.hpp"
#include "platform/posix/descriptor.hpp"

namespace kernelry::io {

FileHandle open_to_read(const std::filesystem::path& path) {
  return FileHandle(std::fopen(path.c_str(), "rbe"));
}

bool seek_to(std::FILE* file, std::uint64_t position) {
  return fseeko(file, static_cast<off_t>(position), SEEK_SET) == 0;
}

bool exists_privately(const std::filesystem::path& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return false;
  if ((status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & S_IWOTH) != 0) {
    fail(ErrorCode::bad_file, "{}: other users can write to it", folder.string());
  }
  return true;
}

void make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const std::filesystem::path& part : folder) {
    partial /= part;
    if (access(partial.c_str(), F_OK) != 0 && mkdir(partial.c_str(), 0700) != 0 && errno != EEXIST) {
      fail_on(partial);
    }
  }
}

void append(const std::filesystem::path& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.number() < 0) fail_on(path);
  while (!bytes.empty()) {
    const ssize_t written = write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail_on(path);
    bytes.remove_prefix(written);
  }
}

}  // namespace kernelry::io
