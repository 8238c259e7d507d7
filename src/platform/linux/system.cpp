#include "platform/posix/system.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/format.hpp"

namespace kernelry::platform {

const char* const home_cache_folder = "/.cache";

int open_nameless_file(const std::filesystem::path& folder, int mode) {
  // NFS has no nameless files, and naming one needs /proc.
  if (access("/proc/self/fd", F_OK) != 0) return -1;
  return open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

bool name_file(int file, const std::filesystem::path& path) {
  const std::string nameless = formatted("/proc/self/fd/{}", file);
  return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool sync_to_disk(int file) { return fsync(file) == 0; }

// Only advice, which spares most page faults and TLB misses where it is taken.
void advise_huge_pages(void* data, std::size_t size) { madvise(data, size, MADV_HUGEPAGE); }

}  // namespace kernelry::platform
