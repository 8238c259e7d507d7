#include "core/settings.hpp"

#include <map>

#include "support/device_test.hpp"
#include "support/system.hpp"

namespace kernelry {
namespace {

class DefaultSettings : public testing::Test {
protected:
  void SetUp() override {
    for (const char* name :
         {"KERNELRY_CACHE_DIR", "KERNELRY_CACHE_MAX_MB", "KERNELRY_STRICT", "KERNELRY_THREADS",
          "KERNELRY_LOG", "KERNELRY_VENDORS", "XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"}) {
      saved_[name] = environment(name);
      test::set_variable(name, "");
    }
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_) test::set_variable(name, value);
  }

  static Settings with(const char* name, const char* value) {
    test::set_variable(name, value);
    return default_settings();
  }

private:
  std::map<std::string, std::string> saved_;
};

TEST_F(DefaultSettings, PutTheCacheOnlyInTheUsersOwnFolders) {
  EXPECT_EQ(default_settings().cache_dir, "");
#ifdef _WIN32
  EXPECT_EQ(with("LOCALAPPDATA", "relative").cache_dir, "");
  EXPECT_EQ(with("LOCALAPPDATA", "C:/Zoë 字").cache_dir, "C:/Zoë 字/kernelry");
#else
#ifdef __APPLE__
  const std::string in_home = "/home/me/Library/Caches/kernelry";
#else
  const std::string in_home = "/home/me/.cache/kernelry";
#endif
  EXPECT_EQ(with("HOME", "/home/me").cache_dir, in_home);
  EXPECT_EQ(with("XDG_CACHE_HOME", "relative").cache_dir, in_home);
  EXPECT_EQ(with("XDG_CACHE_HOME", "/fast").cache_dir, "/fast/kernelry");
#endif
  EXPECT_EQ(with("KERNELRY_CACHE_DIR", "here").cache_dir, "here");
}

TEST_F(DefaultSettings, ReadFlagsAndNumbers) {
  EXPECT_FALSE(with("KERNELRY_STRICT", "0").strict);
  EXPECT_TRUE(with("KERNELRY_STRICT", "1").strict);
  EXPECT_FALSE(default_settings().log);
  EXPECT_TRUE(with("KERNELRY_LOG", "1").log);
  EXPECT_EQ(with("KERNELRY_THREADS", "3").threads, 3);
  EXPECT_EQ(with("KERNELRY_CACHE_MAX_MB", "2").cache_max_bytes, 2U << 20);
  for (const char* wrong : {"-1", "2x", "99999999999999999"}) {
    EXPECT_ERROR(invalid_argument, "KERNELRY_CACHE_MAX_MB", with("KERNELRY_CACHE_MAX_MB", wrong));
  }
  EXPECT_ERROR(invalid_argument, "threads", set_settings({.threads = -1}));
}

TEST_F(DefaultSettings, LeaveVendorsToTheTuner) {
  EXPECT_EQ(default_settings().vendors, VendorUse::tuned);
  EXPECT_EQ(with("KERNELRY_VENDORS", "off").vendors, VendorUse::off);
  EXPECT_EQ(with("KERNELRY_VENDORS", "always").vendors, VendorUse::always);
  EXPECT_ERROR(invalid_argument, "KERNELRY_VENDORS is 'yes'", with("KERNELRY_VENDORS", "yes"));
}

}  // namespace
}  // namespace kernelry
