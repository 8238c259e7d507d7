#include "platform/posix/system.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace kernelry::platform {

const char* const home_cache_folder = "/Library/Caches";

// macOS has no nameless files, so every draft has a name.
int open_nameless_file(const std::filesystem::path&, int) { return -1; }

bool name_file(int, const std::filesystem::path&) {
  errno = ENOTSUP;
  return false;
}

// fsync leaves the bytes in the drive's cache, but some file systems have nothing stronger.
bool sync_to_disk(int file) { return fcntl(file, F_FULLFSYNC) == 0 || fsync(file) == 0; }

// Apple silicon has no huge pages.
void advise_huge_pages(void*, std::size_t) {}

}  // namespace kernelry::platform
