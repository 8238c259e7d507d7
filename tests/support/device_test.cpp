#include "support/device_test.hpp"

#include <algorithm>
#include <sstream>

#include "core/settings.hpp"

namespace kernelry {

SettingsGuard::SettingsGuard(const std::function<void(Settings&)>& change) {
  Settings changed = saved_;
  change(changed);
  set_settings(changed);
}

void DeviceTest::SetUp() {
  try {
    device_ = Device::open(GetParam());
  } catch (const Error& error) {
    const bool is_required =
        environment("CI") == "true" && !GetParam().starts_with("cuda") && !GetParam().starts_with("hip");
    if (is_required || error.code() != ErrorCode::backend_not_available) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

void DeviceTest::TearDown() {
  if (device_) device_->synchronize();
}

std::vector<std::string> test_devices() {
  const std::string chosen = environment("KERNELRY_TEST_DEVICES");
  std::istringstream list(chosen.empty() ? "cpu,cuda,hip,vulkan,opencl" : chosen);
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

std::vector<std::string> test_devices(Backend backend) {
  std::vector<std::string> names = test_devices();
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(to_string(backend)); });
  return names;
}

std::vector<std::string> test_gpu_devices() {
  std::vector<std::string> names = test_devices();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("cpu"); });
  return names;
}

std::string device_test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

}  // namespace kernelry
