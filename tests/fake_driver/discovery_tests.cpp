// Devices are found once in a process, so each of these has its own.
#include <dlfcn.h>

#include <filesystem>

#include "backends/hip/api.hpp"
#include "fake_driver/driver.hpp"
#include "platform/driver_files.hpp"
#include "runtime/helpers.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Discovery : public testing::Test {
protected:
  static void in_new_process(const std::function<void()>& checks) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((checks(), std::_Exit(HasFailure())), testing::ExitedWithCode(0), "");
  }

  static void offer_nvrtc(const std::vector<std::string>& majors) {
    Settings changed = settings();
    for (const std::string& major : majors) changed.library_dirs.push_back(FAKE_FOLDER "/nvrtc" + major);
    set_settings(changed);
  }

  static std::string problem_of(Backend backend) {
    for (const BackendStatus& status : backend_statuses()) {
      if (status.backend == backend) return status.problem;
    }
    return {};
  }

  static bool has_real_nvrtc_12() { return dlopen("libnvrtc.so.12", RTLD_LAZY) != nullptr; }
};

TEST_F(Discovery, AnOldCardGetsTheNvrtcThatKnowsIt) {
  in_new_process([] {
    fake::state().capability_major = 6;
    offer_nvrtc({"13", "12"});
    EXPECT_EQ(problem_of(Backend::cuda), "");
    EXPECT_EQ(Device::best().backend(), Backend::cuda);
  });
}

TEST_F(Discovery, AnOldCardWithoutItIsPassedOver) {
  if (has_real_nvrtc_12()) GTEST_SKIP() << "this machine has NVRTC 12";
  in_new_process([] {
    fake::state().capability_major = 7;
    offer_nvrtc({"13"});
    EXPECT_THAT(problem_of(Backend::cuda), HasSubstr("no longer compiles for sm_70"));
    EXPECT_THAT(problem_of(Backend::cuda), HasSubstr("kernelry[cuda12]"));
    EXPECT_NE(Device::best().backend(), Backend::cuda);
  });
}

TEST_F(Discovery, AnOldDriverIsToldOfItsExtra) {
  if (has_real_nvrtc_12()) GTEST_SKIP() << "this machine has NVRTC 12";
  in_new_process([] {
    fake::state().driver_version = 12040;
    offer_nvrtc({"13"});
    LogCapture log;
    EXPECT_THAT(problem_of(Backend::cuda), HasSubstr("kernelry[cuda12]"));
    EXPECT_NE(Device::best().backend(), Backend::cuda);
    EXPECT_EQ(log.count("cuda:0 is passed over"), 1);
  });
}

TEST_F(Discovery, HipIsNotTheBestIfItsKernelsDoNothing) {
  in_new_process([] {
    fake::state().driver_version = 10000;
    LogCapture log;
    EXPECT_NE(Device::best().backend(), Backend::hip);
    EXPECT_EQ(log.count("hip:1 is passed over: a self-check gave wrong results"),
              problem_of(Backend::hip).empty());
  });
}

TEST_F(Discovery, ADiscreteGpuComesBeforeAnIntegratedOne) {
  in_new_process([] {
    fake::state().integrated_device = 0;
    EXPECT_EQ(to_string(Device::open("hip")), "hip:1");
    EXPECT_EQ(Device::open("hip:0").properties().subgroup_size, 64);
  });
}

TEST_F(Discovery, AnErrorOfMpsOrOfAnotherDeviceEndsTheContext) {
  in_new_process([] {
    for (const auto& [name, code] : {std::pair("cuda:0", 810), std::pair("cuda:1", 911)}) {
      const Device device = Device::open(name);
      fake::state().result = code;
      EXPECT_ERROR(device_lost, std::to_string(code), device.synchronize());
      fake::state().result = 0;
    }
  });
}

TEST_F(Discovery, TakesTheHipRuntimeThatTheProcessHolds) {
  in_new_process([] {
    const TemporaryDirectory folder;
    const fs::path bundled = folder.path() / "libamdhip64.so";
    fs::copy(FAKE_FOLDER "/libcuda.so.1", bundled);
    fs::copy(FAKE_FOLDER "/nvrtc12/libnvrtc.so.12", folder.path() / "libhiprtc.so");
    ASSERT_NE(dlopen(bundled.c_str(), RTLD_LAZY), nullptr);
    EXPECT_EQ(hip::load_library(platform::driver_files().hip).path(), bundled);
    EXPECT_EQ(hip::load_library(platform::driver_files().hiprtc).path(), folder.path() / "libhiprtc.so");
  });
}

}  // namespace
}  // namespace kernelry
