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

}  // namespace kernelry::test
