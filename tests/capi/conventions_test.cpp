// Errors, struct sizes, settings and the log.
#include <cstddef>
#include <cstdlib>
#include <thread>

#include "capi/support.hpp"
#include "support/child_program.hpp"

namespace kernelry {
namespace {

using testing::HasSubstr;

TEST(CErrors, StatusesHaveNames) {
  EXPECT_EQ(kr_abi_version(), KR_ABI_VERSION);
  EXPECT_STREQ(kr_status_name(KR_OK), "ok");
  EXPECT_STREQ(kr_status_name(KR_INVALID_ARGUMENT), "invalid_argument");
  EXPECT_STREQ(kr_status_name(KR_BAD_FILE), "bad_file");
  EXPECT_STREQ(kr_status_name(KR_BAD_FILE + 1), "unknown");
  EXPECT_STREQ(kr_status_name(-1), "unknown");
}

TEST(CErrors, EachThreadKeepsItsMessageUntilItsNextFailure) {
  EXPECT_INVALID("", kr_get_stats(nullptr));
  const char* mine = kr_last_error();
  std::thread([] {
    EXPECT_STREQ(kr_last_error(), "");
    EXPECT_INVALID("kr_queue_synchronize: queue is null", kr_queue_synchronize(nullptr));
  }).join();
  kr_stats stats{sizeof stats};
  EXPECT_OK(kr_get_stats(&stats));
  EXPECT_EQ(kr_last_error(), mine);
  EXPECT_STREQ(mine, "kr_get_stats: stats is null");
}

const ChildProgram fails_at_exit("c_fails_at_exit", [](const std::string&) {
  std::atexit([] {
    const std::string before = kr_last_error();
    kr_set_settings(nullptr);
    const std::string after = kr_last_error();
    std::_Exit(before == "kr_get_stats: stats is null" && after == "kr_set_settings: settings is null" ? 0
                                                                                                       : 1);
  });
  kr_get_stats(nullptr);
  std::exit(2);
  return 3;
});

TEST(CErrors, MessagesWorkInAnExitHandler) { EXPECT_EQ(fails_at_exit.run(""), 0); }

TEST(CStructs, AnOlderCallersIsNotOverrun) {
  const SettingsGuard guard([](Settings& settings) { settings.threads = 3; });
  kr_settings older{.size = offsetof(kr_settings, cache_dir), .cache_dir = "untouched"};
  ASSERT_OK(kr_get_settings(&older));
  EXPECT_EQ(older.size, offsetof(kr_settings, cache_dir));
  EXPECT_EQ(older.threads, 3);
  EXPECT_STREQ(older.cache_dir, "untouched");

  const Settings before = settings();
  older.threads = 2;
  ASSERT_OK(kr_set_settings(&older));
  EXPECT_EQ(settings().threads, 2);
  EXPECT_EQ(settings().cache_dir, before.cache_dir);
  EXPECT_EQ(settings().pool_max_bytes, before.pool_max_bytes);
}

TEST(CStructs, ANewerCallersKeepsItsTail) {
  const SettingsGuard guard;
  struct {
    kr_settings known;
    std::int64_t added;
  } newer{{sizeof newer}, 77};
  ASSERT_OK(kr_get_settings(&newer.known));
  EXPECT_EQ(newer.known.size, sizeof newer);
  EXPECT_EQ(newer.added, 77);
  newer.known.threads = 5;
  ASSERT_OK(kr_set_settings(&newer.known));
  EXPECT_EQ(settings().threads, 5);
}

TEST(CStructs, ASizeThatNoStructHasIsRefused) {
  for (const std::size_t size : {0, 8, 20}) {
    kr_settings wrong{.size = size, .threads = -7};
    EXPECT_INVALID("settings->size is " + std::to_string(size), kr_get_settings(&wrong));
    EXPECT_INVALID("settings->size", kr_set_settings(&wrong));
    EXPECT_EQ(wrong.threads, -7);
  }
}

TEST(CSettings, GoBothWays) {
  const SettingsGuard guard;
#ifdef _WIN32
  const char* with_gap = "one;;two";
  const char* without_gap = "one;two";
#else
  const char* with_gap = "one::two";
  const char* without_gap = "one:two";
#endif
  kr_settings given{sizeof given, 1, 2, "cache", 100, 200, with_gap, KR_VENDORS_ALWAYS};
  ASSERT_OK(kr_set_settings(&given));
  EXPECT_THAT(settings().library_dirs, testing::ElementsAre("one", "two"));

  kr_settings got{sizeof got};
  ASSERT_OK(kr_get_settings(&got));
  EXPECT_EQ(got.strict, 1);
  EXPECT_EQ(got.threads, 2);
  EXPECT_STREQ(got.cache_dir, "cache");
  EXPECT_EQ(got.cache_max_bytes, 100U);
  EXPECT_EQ(got.pool_max_bytes, 200U);
  EXPECT_STREQ(got.library_dirs, without_gap);
  EXPECT_EQ(got.vendors, KR_VENDORS_ALWAYS);
  EXPECT_EQ(settings().vendors, VendorUse::always);

  given.cache_dir = given.library_dirs = nullptr;
  ASSERT_OK(kr_set_settings(&given));
  EXPECT_EQ(settings().cache_dir, "");
  given.vendors = 3;
  EXPECT_INVALID("vendors is 3", kr_set_settings(&given));
  given.threads = -1;
  EXPECT_INVALID("threads is -1", kr_set_settings(&given));
}

TEST(CSettings, TheLogHearsOfACompilationUntilItIsTurnedOff) {
  const SettingsGuard guard;
  std::string heard;
  const auto listen = [](void* context, const char* message) {
    *static_cast<std::string*>(context) += message;
  };
  ASSERT_OK(kr_set_log(listen, &heard));
  kr_settings uncached{sizeof uncached};
  ASSERT_OK(kr_get_settings(&uncached));
  uncached.cache_dir = nullptr;
  ASSERT_OK(kr_set_settings(&uncached));

  const kr_device* cpu = nullptr;
  ASSERT_OK(kr_device_open("cpu", &cpu));
  const kr_kernel_source source{sizeof source, "kernel heard(out f32 y[]) { y[0] = 1; }"};
  CKernel kernel;
  ASSERT_OK(kr_kernel_create(&source, cpu, KR_F32, kernel.out()));
  EXPECT_THAT(heard, HasSubstr("compil"));

  ASSERT_OK(kr_set_log(nullptr, nullptr));
  EXPECT_FALSE(settings().log);
}

}  // namespace
}  // namespace kernelry
