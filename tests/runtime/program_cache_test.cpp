#include "runtime/cache/program_cache.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

#include <fstream>
#include <future>

#include "compiler/jit/processor.hpp"
#include "platform/utf8_path.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/serial.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;

/// A source that no other test has put in the memory cache.
KernelSource unseen_source() {
  static int count = 0;
  KernelSource source = add_to_source();
  source.defines["UNSEEN"] = std::to_string(++count);
  return source;
}

using MemoryCache = DeviceTest;

TEST_P(MemoryCache, CompilesEachKeyOnce) {
  const KernelSource source = unseen_source();
  const Stats before = stats();
  on_threads(4, [&](int) { Kernel(source, device()); });
  EXPECT_EQ(stats().compilations + stats().disk_hits, before.compilations + before.disk_hits + 1);
  EXPECT_EQ(stats().memory_hits, before.memory_hits + 3);
}

TEST_P(MemoryCache, LetsOtherWorkGoOnDuringACompilation) {
  // The log hears of a compilation before it is over, so it can hold one open.
  std::promise<void> started;
  std::promise<void> released;
  std::atomic<bool> is_first = true;
  const SettingsGuard holding([&](Settings& settings) {
    settings.log = [&](std::string_view) {
      if (!is_first.exchange(false)) return;
      started.set_value();
      released.get_future().wait();
    };
  });
  const std::jthread slow([&, source = unseen_source()] { Kernel(source, device()); });
  started.get_future().wait();
  const Tensor x = filled(1, 1, device());
  Kernel(unseen_source(), device()).launch(Items{1}, x, 2, 1);
  EXPECT_EQ(x.item<float>(), 3);
  released.set_value();
}

TEST_P(MemoryCache, LetsGoOfKernelsThatNothingHolds) {
  detail::DeviceState& state = detail::DeviceState::of(device());
  const KernelSource source = unseen_source();
  const Tensor x = filled(1, 0, device());
  const Graph graph = Graph::record(device(), [&] { Kernel(source, device()).launch(Items{1}, x, 2, 1); });
  const KernelSource dropped = unseen_source();
  Kernel(dropped, device()).launch(Items{1}, x, 1, 1);
  const std::weak_ptr watched = find_program(state, {dropped, DType::f32, false, "dropped"});
  const KernelId id{"cache_test", "tiny"};
  register_kernel(id, {.source = "kernel tiny() {}"});
  for (int i = 0; i < 1000 && !watched.expired(); ++i)
    get_kernel(id, Device::cpu(),
               {.defines = {{"UNSEEN", source.defines.at("UNSEEN") + "." + std::to_string(i)}}});
  EXPECT_TRUE(watched.expired());
  graph.replay();
  EXPECT_EQ(x.item<float>(), 3);
}

KERNELRY_TEST_ON_EVERY_DEVICE(MemoryCache);

/// Exits with ten times its compilations plus its disk hits, if the answer is right.
const ChildProgram run_kernel("run_kernel", [](const std::string& device) {
  const Tensor x = filled(3, 1, Device::open(device));
  add_to(x, 2);
  if (x.to_vector<float>() != std::vector<float>(3, 3)) return 98;
  return static_cast<int>(10 * stats().compilations + stats().disk_hits);
});

constexpr int compiled = 10;
constexpr int loaded = 1;

class StoredKernels : public DeviceTest {
protected:
  void SetUp() override {
    if (!jit::is_built && GetParam() == "cpu") GTEST_SKIP() << "without the JIT, the CPU stores no kernel";
    DeviceTest::SetUp();
  }

  int run_in_new_process() const {
    return run_kernel.run(GetParam(), {{"KERNELRY_CACHE_DIR", root_.text()}});
  }
  fs::path only_file() const {
    return fs::directory_iterator(platform::utf8_path(cache_info().directory))->path();
  }

  bool compiles(const KernelSource& source, DType dtype = DType::f32, bool wide_index = false) const {
    const std::int64_t before = stats().compilations;
    load_or_compile(detail::DeviceState::of(device()), {source, dtype, wide_index, "test"});
    return stats().compilations > before;
  }

  TemporaryDirectory root_;
  SettingsGuard settings_{[this](Settings& settings) { settings.cache_dir = root_.text(); }};
};

TEST_P(StoredKernels, SpareASecondProcessFromCompiling) {
  EXPECT_EQ(run_in_new_process(), compiled);
  EXPECT_EQ(run_in_new_process(), loaded);
  fs::resize_file(only_file(), fs::file_size(only_file()) / 2);
  EXPECT_EQ(run_in_new_process(), compiled);
  std::fstream(only_file(), std::ios::in | std::ios::out | std::ios::binary)
      .seekp(-100, std::ios::end)
      .write("flipped", 7);
  EXPECT_EQ(run_in_new_process(), compiled);
  EXPECT_FALSE(compiles(add_to_source()));
}

TEST_P(StoredKernels, AreEvictedAtTheCapAndCompiledAgain) {
  EXPECT_EQ(run_in_new_process(), compiled);
  fs::last_write_time(only_file(), fs::last_write_time(only_file()) - std::chrono::minutes(1));
  const std::size_t cap = cache_info().bytes * 3 / 2;
  const SettingsGuard capped([&](Settings& settings) { settings.cache_max_bytes = cap; });
  EXPECT_TRUE(compiles(unseen_source()));
  EXPECT_LE(cache_info().bytes, cap);
  EXPECT_EQ(run_in_new_process(), compiled);
}

#ifndef _WIN32  // Windows has no setuid, and no modes.
/// As another user, where we are root, since root can write anywhere.
const ChildProgram run_as_guest("run_as_guest", [](const std::string& device) {
  constexpr uid_t nobody = 65534;
  if (geteuid() == 0 && setuid(nobody) != 0) return 97;
  const Kernel kernel(add_to_source(), Device::open(device));
  return static_cast<int>(10 * stats().compilations + stats().disk_hits);
});
#endif

TEST_P(StoredKernels, AreWarmedFromARecordedRunAndShippedReadOnly) {
  const std::string record = root_.text() + "/run.record";
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(run_kernel.run(GetParam(), {{"KERNELRY_RECORD", record}, {"KERNELRY_CACHE_MAX_MB", "0"}}),
              compiled);
  EXPECT_EQ(warm_cache(record), 1U);
  EXPECT_EQ(run_in_new_process(), loaded);

#ifndef _WIN32  // It has no guest to run as.
  for (const fs::path& path : {only_file(), root_.path() / "kernels", root_.path()})
    fs::permissions(path, fs::perms(0555));
  const TemporaryDirectory for_pocl;
  fs::permissions(for_pocl.path(), fs::perms::all);
  EXPECT_EQ(run_as_guest.run(GetParam(),
                             {{"KERNELRY_CACHE_DIR", root_.text()}, {"POCL_CACHE_DIR", for_pocl.text()}}),
            loaded);
  for (const fs::path& path : {root_.path() / "kernels", root_.path()})
    fs::permissions(path, fs::perms::owner_all);
#endif

  clear_cache();
  {
    const SettingsGuard tiny([](Settings& settings) { settings.cache_max_bytes = 100; });
    EXPECT_ERROR(bad_file, "did not stay", warm_cache(record));
  }
  fs::resize_file(platform::utf8_path(record), fs::file_size(platform::utf8_path(record)) - 1);
  EXPECT_ERROR(bad_file, "not a whole record", warm_cache(record));
  EXPECT_ERROR(bad_file, "absent", warm_cache(root_.text() + "/absent"));
#ifndef _WIN32  // Windows has no such device.
  EXPECT_ERROR(bad_file, "another kind", warm_cache("/dev/zero"));
#endif
}

TEST_P(StoredKernels, AreKeyedOnAllThatShapesThem) {
  KernelSource source = add_to_source();
  source.source = "#include \"extra.kr\"\n" + source.source;
  source.headers["extra.kr"] = "";
  EXPECT_TRUE(compiles(source));
  EXPECT_FALSE(compiles(source));
  EXPECT_TRUE(compiles(source, DType::i32));
  EXPECT_TRUE(compiles(source, DType::f32, true));
  source.headers["extra.kr"] = "#define CHANGED";
  EXPECT_TRUE(compiles(source));
  source.defines["ANOTHER"] = "1";
  EXPECT_TRUE(compiles(source));
  source.options.emplace_back("-DOPTION=1");
  EXPECT_TRUE(compiles(source));
  source.workgroup_size = {32};
  EXPECT_TRUE(compiles(source));
  const backend::Device& driver = detail::DeviceState::of(device()).driver();
  EXPECT_THAT(driver.identity(), testing::HasSubstr(driver.properties.name));
  EXPECT_THAT(driver.identity(), testing::HasSubstr(driver.properties.driver));
}

TEST_P(StoredKernels, AreRebuiltWhenTheDriverRefusesThem) {
  EXPECT_TRUE(compiles(add_to_source()));
  const std::string name = only_file().stem().string();
  const disk_cache::Key key{std::stoull(name.substr(0, 16), nullptr, 16),
                            std::stoull(name.substr(16), nullptr, 16)};
  serial::Writer foreign;
  foreign(Signature{.entry_point = "add_to"}, std::string(64, '?'));
  for (const std::string& contents : {foreign.bytes, std::string("short")}) {
    disk_cache::write(key, contents);
    LogCapture log;
    EXPECT_TRUE(compiles(add_to_source()));
    EXPECT_EQ(log.count("is refused"), 1);
    EXPECT_FALSE(compiles(add_to_source()));
  }
}

TEST_P(StoredKernels, AreNotNeeded) {
  EXPECT_EQ(run_kernel.run(
                GetParam(),
                {{"KERNELRY_CACHE_DIR", ""}, {"XDG_CACHE_HOME", ""}, {"HOME", ""}, {"LOCALAPPDATA", ""}}),
            compiled);
  std::ofstream(root_.path() / "kernels") << "a file, where the folder would be";
  LogCapture log;
  EXPECT_TRUE(compiles(add_to_source()));
  EXPECT_EQ(log.count("cannot be written"), 1);
}

KERNELRY_TEST_ON_EVERY_DEVICE(StoredKernels);

}  // namespace
}  // namespace kernelry
