#include "support/system.hpp"

#include <unistd.h>

#include <fstream>

namespace kernelry::test {

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::int64_t resident_kilobytes() {
  std::int64_t size = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE) / 1024;
}

bool is_executable(const void* address) {
  std::ifstream maps("/proc/self/maps");
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  for (std::string rights; maps >> std::hex >> begin >> dash >> end >> rights; maps.ignore(4096, '\n')) {
    if (reinterpret_cast<std::uintptr_t>(address) - begin < end - begin) return rights.starts_with("r-x");
  }
  return false;
}

}  // namespace kernelry::test
