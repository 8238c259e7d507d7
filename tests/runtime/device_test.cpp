#ifndef _WIN32
#include <unistd.h>
#endif

#include <fstream>
#include <optional>

#include "platform/shared_library.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

bool computes(Device device) {
  const Tensor x = filled(1 << 16, 1, device);
  add_to(x, 1);
  return x.to_vector<float>() == std::vector<float>(1 << 16, 2);
}

TEST(Devices, AreGivenOrRefusedWithTheReason) {
  EXPECT_EQ(Device::open("cpu:0"), Device::cpu());
  EXPECT_EQ(to_string(Device::cpu()), "cpu");
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cpu:0x", "CPU", "cpu:99999999999999999999"}) {
    EXPECT_ERROR(invalid_argument, "is not a device", Device::open(name)) << name;
  }
  EXPECT_ERROR(backend_not_available, "only cpu", Device::open("cpu:1"));
  EXPECT_ERROR(backend_not_available, "vulkan:99", Device::open("vulkan:99"));
}

TEST(Devices, AreListedWithWhatIsMissing) {
  for (const BackendStatus& status : backend_statuses()) {
    EXPECT_TRUE(!status.devices.empty() || !status.problem.empty());
    for (const Device device : status.devices) EXPECT_EQ(Device::open(to_string(device)), device);
  }
  EXPECT_EQ(Device::all().back(), Device::cpu());
}

TEST(SharedLibraries, ThatAreAbsentAreAStatus) {
  EXPECT_ERROR(backend_not_available, "libkernelry-absent.so.1",
               SharedLibrary({"libkernelry-absent.so.1", "libabsent.so"}));
  const SharedLibrary library({"libkernelry-absent.so.1", "libm.so.6", "libSystem.B.dylib", "ucrtbase.dll"});
  double (*function)(double) = nullptr;
  library.bind(function, "sqrt");
  EXPECT_EQ(function(9), 3);
  EXPECT_ERROR(backend_not_available, "no absent_symbol", library.bind(function, "absent_symbol"));
}

const ChildProgram pick_best("pick_best", [](const std::string& expected) {
  const Device best = Device::best();
  if (expected == "gpu or cpu") return best.is_cpu() || best.properties().is_gpu ? 0 : 1;
  return best == Device::open(expected) && computes(best) ? 0 : 1;
});

TEST(Devices, TheBestIsNeverASoftwareOne) {
  EXPECT_EQ(pick_best.run("gpu or cpu", {{"KERNELRY_DEVICE", ""}}), 0);
}

TEST(Devices, TheBestIsTheCpuWhenNoDriverIsFound) {
  const TemporaryDirectory nothing;
  EXPECT_EQ(pick_best.run("cpu", {{"KERNELRY_DEVICE", ""},
                                  {"CUDA_VISIBLE_DEVICES", "-1"},
                                  {"HIP_VISIBLE_DEVICES", "-1"},
                                  {"OCL_ICD_FILENAMES", ""},
                                  {"OCL_ICD_VENDORS", nothing.text()},
                                  {"VK_DRIVER_FILES", nothing.text() + "/none.json"},
                                  {"VK_ICD_FILENAMES", nothing.text() + "/none.json"}}),
            0);
}

using Process = DeviceTest;

TEST_P(Process, TakesItsDeviceFromTheEnvironment) {
  EXPECT_EQ(pick_best.run(GetParam(), {{"KERNELRY_DEVICE", GetParam()}}), 0);
}

const ChildProgram leave_work_behind("leave_work_behind", [](const std::string& name) {
  // Made before the driver starts, so they are destroyed after it has shut down.
  static Tensor tensor;
  static std::optional<Queue> queue;
  static std::optional<Event> event;
  const Device device = Device::open(name);
  const QueueScope scope(queue.emplace(device));
  tensor = filled(1 << 20, 0, device);
  for (int i = 0; i < 20; ++i) add_to(tensor, 1);
  event = queue->record();
  return 0;
});

TEST_P(Process, ExitsCleanlyWithGlobalsAndWorkInFlight) {
  // Nothing is released at exit, which a leak checker must be told.
  EXPECT_EQ(leave_work_behind.run(GetParam(), {{"LSAN_OPTIONS", "detect_leaks=0"}}), 0);
}

KERNELRY_TEST_ON_EVERY_DEVICE(Process);

#ifndef _WIN32  // Windows has no fork.
int in_fork(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  return test::wait_for(child);
}

const ChildProgram fork_first("fork_first", [](const std::string& device) {
  register_kernel({"test", "early"}, add_to_source());
  if (list_kernels().empty() || !computes(Device::cpu())) return 2;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    for (const char* driver : {"libcuda", "libvulkan", "libOpenCL", "libnvrtc", "libamdhip", "libhiprtc"}) {
      if (line.find(driver) != std::string::npos) return 3;
    }
  }
  return in_fork([&] { return computes(Device::open(device)); });
});

TEST_P(Process, StartsNoDriverUntilAskedAndSoMayFork) { EXPECT_EQ(fork_first.run(GetParam()), 0); }

const ChildProgram fork_late("fork_late", [](const std::string& name) {
  const Device device = Device::open(name);
  Tensor x = filled(4, 1, device);
  if (!computes(Device::cpu())) return 2;
  const int status = in_fork([&] {
    const bool is_refused =
        fails_with([&] { x.to_vector<float>(); }, ErrorCode::backend_not_available, "forked") &&
        fails_with([&] { Device::open(name); }, ErrorCode::backend_not_available, "forked");
    x = {};
    return is_refused && Device::all().size() == 1 && computes(Device::cpu());
  });
  return status == 0 && computes(device) ? 0 : 1;
});

using ForkedChild = DeviceTest;

TEST_P(ForkedChild, IsRefusedTheGpuAndKeepsTheCpu) { EXPECT_EQ(fork_late.run(GetParam()), 0); }

KERNELRY_TEST_ON_EVERY_GPU(ForkedChild);
#endif

}  // namespace
}  // namespace kernelry
