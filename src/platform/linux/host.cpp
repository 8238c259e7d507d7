#include "platform/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "platform/linux/cgroup.hpp"

namespace kernelry::platform {
namespace {

std::string processor_fact(std::string_view key, const char* otherwise) {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return otherwise;
}

}  // namespace

int usable_processors() {
  cpu_set_t allowed;
  const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, cpu::CgroupLimits().processors));
}

std::size_t usable_memory() {
  return std::min<std::int64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cpu::CgroupLimits().memory);
}

std::optional<std::size_t> cache_size([[maybe_unused]] int level) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  const long size = sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE);
  if (size > 0) return size;
#endif
  return {};
}

std::string processor_name(const char* otherwise) { return processor_fact("model name", otherwise); }
std::string processor_vendor(const char* otherwise) { return processor_fact("vendor_id", otherwise); }

}  // namespace kernelry::platform
