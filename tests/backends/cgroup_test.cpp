#include "platform/linux/cgroup.hpp"

#include "io/files.hpp"

namespace kernelry::cpu {
namespace {

class Cgroup : public FileTest {
protected:
  void put(const std::string& name, const std::string& text) const {
    create_directories(path(name).parent_path());
    write(name, text);
  }
  CgroupLimits limits() const { return CgroupLimits(path("")); }
};

TEST_F(Cgroup, HasNoLimitsWithoutFiles) {
  EXPECT_EQ(limits().memory, INT64_MAX);
  EXPECT_EQ(limits().processors, INT64_MAX);
}

TEST_F(Cgroup, TakesTheTightestAncestorInVersion2) {
  put("proc/self/cgroup", "0::/a/b\n");
  put("sys/fs/cgroup/a/memory.max", "1000\n");
  put("sys/fs/cgroup/a/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/a/b/memory.max", "max\n");
  put("sys/fs/cgroup/a/b/cpu.max", "250000 100000\n");
  EXPECT_EQ(limits().memory, 1000);
  EXPECT_EQ(limits().processors, 3);
}

TEST_F(Cgroup, ReadsAContainersRootInVersion1) {
  put("proc/self/cgroup", "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n2:pids:/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(limits().memory, 2000);
  EXPECT_EQ(limits().processors, 1);
}

}  // namespace
}  // namespace kernelry::cpu
