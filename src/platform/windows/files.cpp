#include "platform/files.hpp"

#include <cerrno>

#include "platform/windows/streams.hpp"

namespace kernelry::io {

FileHandle open_to_read(const std::filesystem::path& path) {
  platform::Handle file =
      platform::owned(CreateFileW(path.c_str(), GENERIC_READ, share_all, nullptr, OPEN_EXISTING, 0, nullptr));
  if (file) return stream_of(std::move(file), "rb");
  errno = GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
  return nullptr;
}

bool seek_to(std::FILE* file, std::uint64_t position) { return _fseeki64(file, position, SEEK_SET) == 0; }

void append(const std::filesystem::path& path, std::string_view bytes) {
  const platform::Handle file = platform::owned(
      CreateFileW(path.c_str(), FILE_APPEND_DATA, share_all, nullptr, OPEN_ALWAYS, 0, nullptr));
  if (!file) platform::fail_on_last_error(path);
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    if (!WriteFile(file.get(), bytes.data(), std::min<std::size_t>(bytes.size(), MAXDWORD), &written,
                   nullptr))
      platform::fail_on_last_error(path);
  }
}

}  // namespace kernelry::io
