// What holds for every test: a cache of its own, unless KERNELRY_CACHE_DIR names one; Vulkan's validation
// layers, unless KERNELRY_VULKAN_VALIDATION is 0; and the IR's verifier, unless KERNELRY_VERIFY_IR is 0.
#include <optional>

#include <gtest/gtest.h>

#include "backends/vulkan/vulkan.hpp"
#include "core/settings.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

class PrivateCache : public testing::Environment {
  void SetUp() override {
    if (!environment("KERNELRY_CACHE_DIR").empty()) return;
    Settings changed = settings();
    changed.cache_dir = directory_.emplace().path();
    set_settings(changed);
    // Processes that tests start use it too.
    setenv("KERNELRY_CACHE_DIR", changed.cache_dir.c_str(), 1);
  }

  void TearDown() override {
    if (directory_) unsetenv("KERNELRY_CACHE_DIR");
    directory_.reset();
  }

  std::optional<TemporaryDirectory> directory_;
};

class VulkanValidation : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest&) override { setenv("KERNELRY_VULKAN_VALIDATION", "1", 0); }

  void OnTestEnd(const testing::TestInfo&) override {
    for (const std::string& message : vulkan::take_validation_messages()) ADD_FAILURE() << message;
  }
};

[[maybe_unused]] const bool is_installed = [] {
  setenv("KERNELRY_VERIFY_IR", "1", 0);
  testing::AddGlobalTestEnvironment(new PrivateCache);
  testing::UnitTest::GetInstance()->listeners().Append(new VulkanValidation);
  return true;
}();

}  // namespace
}  // namespace kernelry
