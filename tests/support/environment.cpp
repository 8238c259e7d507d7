// What holds for every test: a cache of its own, unless KERNELRY_CACHE_DIR names one; Vulkan's validation
// layers, unless KERNELRY_VULKAN_VALIDATION is 0; and the IR's verifier, unless KERNELRY_VERIFY_IR is 0.
#include <optional>

#include <gtest/gtest.h>

#include "backends/vulkan/vulkan.hpp"
#include "core/settings.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

void turn_on_unless_set(const char* name) {
  if (environment(name).empty()) test::set_variable(name, "1");
}

class PrivateCache : public testing::Environment {
  void SetUp() override {
    if (!environment("KERNELRY_CACHE_DIR").empty()) return;
    Settings changed = settings();
    changed.cache_dir = directory_.emplace().text();
    set_settings(changed);
    // Processes that tests start use it too.
    test::set_variable("KERNELRY_CACHE_DIR", changed.cache_dir);
  }

  void TearDown() override {
    if (directory_) test::set_variable("KERNELRY_CACHE_DIR", "");
    directory_.reset();
  }

  std::optional<TemporaryDirectory> directory_;
};

class VulkanValidation : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest&) override {
    turn_on_unless_set("KERNELRY_VULKAN_VALIDATION");
  }

  void OnTestEnd(const testing::TestInfo&) override {
    for (const std::string& message : vulkan::take_validation_messages()) ADD_FAILURE() << message;
  }
};

[[maybe_unused]] const bool is_installed = [] {
  turn_on_unless_set("KERNELRY_VERIFY_IR");
  testing::AddGlobalTestEnvironment(new PrivateCache);
  testing::UnitTest::GetInstance()->listeners().Append(new VulkanValidation);
  return true;
}();

}  // namespace
}  // namespace kernelry
