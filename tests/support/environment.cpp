// What holds for every test: a cache of its own, unless KERNELRY_CACHE_DIR names one.
#include <optional>

#include <gtest/gtest.h>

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

[[maybe_unused]] const auto* const private_cache = testing::AddGlobalTestEnvironment(new PrivateCache);

}  // namespace
}  // namespace kernelry
