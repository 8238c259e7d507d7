#include "platform/linux/cgroup.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

#include <kernelry/extend/arithmetic.hpp>

namespace kernelry::cpu {
namespace {

namespace fs = std::filesystem;

/// Zeros where the file is missing, or says "max".
std::array<std::int64_t, 2> numbers_in(const fs::path& file) {
  std::array<std::int64_t, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

void tighten(CgroupLimits& limits, const fs::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (const std::int64_t bytes = numbers_in(group / name)[0]; bytes > 0)
      limits.memory = std::min(limits.memory, bytes);
  }
  const std::array version_1{numbers_in(group / "cpu.cfs_quota_us")[0],
                             numbers_in(group / "cpu.cfs_period_us")[0]};
  for (const auto& [quota, period] : {numbers_in(group / "cpu.max"), version_1}) {
    if (quota > 0 && period > 0) limits.processors = std::min(limits.processors, ceil_div(quota, period));
  }
}

}  // namespace

CgroupLimits::CgroupLimits(const fs::path& root) {
  std::ifstream lines(root / "proc/self/cgroup");
  // Each line is "number:controllers:path", with no controllers in version 2.
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && controllers != "memory" && !controllers.starts_with("cpu")) continue;
    fs::path group = root / "sys/fs/cgroup" / controllers;
    tighten(*this, group);
    for (const fs::path& part : fs::path(path).relative_path()) tighten(*this, group /= part);
  }
}

}  // namespace kernelry::cpu
