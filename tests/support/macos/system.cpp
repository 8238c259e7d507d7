#include "support/system.hpp"

#include <libproc.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace kernelry::test {

std::filesystem::path own_program() {
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> path{};
  if (proc_pidpath(getpid(), path.data(), path.size()) <= 0)
    throw std::system_error(errno, std::generic_category(), "proc_pidpath");
  return path.data();
}

std::int64_t resident_kilobytes() {
  proc_taskinfo task{};
  if (proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task) != sizeof task)
    throw std::system_error(errno, std::generic_category(), "proc_pidinfo");
  return static_cast<std::int64_t>(task.pti_resident_size / 1024);
}

}  // namespace kernelry::test
