// Runs a suite on every device:
//
//   using Softmax = DeviceTest;
//   TEST_P(Softmax, SumsToOne) { ... device() ... }
//   KERNELRY_TEST_ON_EVERY_DEVICE(Softmax);
//
// A test's name ends in /cpu, /cuda, /hip, /vulkan or /opencl: that back end's first device, which is a real
// GPU if there is one. KERNELRY_TEST_DEVICES="cuda:1,opencl:1" names others.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <kernelry/device.hpp>
#include <kernelry/settings.hpp>

#include "support/expect_error.hpp"

namespace kernelry {

/// Puts the settings back as they were.
class SettingsGuard {
public:
  SettingsGuard() = default;
  /// Applies a change meanwhile: `SettingsGuard lenient([](Settings& s) { s.strict = false; });`
  explicit SettingsGuard(const std::function<void(Settings&)>& change);
  ~SettingsGuard() { set_settings(saved_); }

private:
  Settings saved_ = settings();
};

/// Runs in strict mode. It skips if the device is missing; with CI=true, only CUDA and HIP may be.
class DeviceTest : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override;
  /// Fails on an error that the device still holds.
  void TearDown() override;

  Device device() const { return *device_; }

private:
  SettingsGuard strict_{[](Settings& settings) { settings.strict = true; }};
  std::optional<Device> device_;
};

std::vector<std::string> test_devices();
/// Those of one back end, or with `Backend::cpu` left out.
std::vector<std::string> test_devices(Backend backend);
std::vector<std::string> test_gpu_devices();
std::string device_test_name(const testing::TestParamInfo<std::string>& info);

}  // namespace kernelry

#define KERNELRY_TEST_ON(Suite, devices)                \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite); \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(devices), ::kernelry::device_test_name)
#define KERNELRY_TEST_ON_EVERY_DEVICE(Suite) KERNELRY_TEST_ON(Suite, ::kernelry::test_devices())
#define KERNELRY_TEST_ON_EVERY_GPU(Suite) KERNELRY_TEST_ON(Suite, ::kernelry::test_gpu_devices())
