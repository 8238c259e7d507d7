#include "runtime/cache/disk_cache.hpp"

#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <csignal>
#include <fstream>

#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using disk_cache::key_of;

class DiskCache : public testing::Test {
protected:
  fs::path folder() const { return root_.path() / "new folder" / "kernels"; }
  fs::path only_file() const { return fs::directory_iterator(folder())->path(); }

  TemporaryDirectory root_;
  SettingsGuard settings_{
      [this](Settings& settings) { settings.cache_dir = folder().parent_path().string(); }};
};

TEST_F(DiskCache, KeepsEachEntryInAFileOfAPrivateFolder) {
  EXPECT_EQ(disk_cache::read(key_of("a")), std::nullopt);
  disk_cache::write(key_of("a"), "first");
  disk_cache::write(key_of("b"), "second");
  EXPECT_EQ(disk_cache::read(key_of("a")), "first");
  EXPECT_EQ(disk_cache::read(key_of("b")), "second");
#ifndef _WIN32  // Windows has no modes. There, each hit shows that the folder is private.
  EXPECT_EQ(fs::status(folder()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(only_file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
#endif
  EXPECT_EQ(cache_info().entries, 2U);
  EXPECT_EQ(cache_info().directory, folder().string());
}

TEST_F(DiskCache, MissesOnEveryTruncationAndFlippedByte) {
  disk_cache::write(key_of("a"), "contents");
  const fs::path path = only_file();
  std::string good(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(good.data(), good.size());
  const auto hits_with = [&](const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return disk_cache::read(key_of("a")).has_value();
  };
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string flipped = good;
    flipped[i] ^= 0x40;
    EXPECT_FALSE(hits_with(flipped)) << i;
    EXPECT_FALSE(hits_with(good.substr(0, i))) << i;
  }
  EXPECT_FALSE(hits_with(good + "x"));
  EXPECT_TRUE(hits_with(good));
}

TEST_F(DiskCache, MissesOnAnotherKeysFile) {
  disk_cache::write(key_of("a"), "first");
  fs::rename(only_file(), root_.path() / "moved");
  disk_cache::write(key_of("b"), "second");
  fs::rename(root_.path() / "moved", only_file());
  EXPECT_EQ(disk_cache::read(key_of("b")), std::nullopt);
}

TEST_F(DiskCache, EvictsWhatWasUsedLongestAgo) {
  const SettingsGuard capped([](Settings& settings) { settings.cache_max_bytes = 20'000; });
  for (int i = 0; i < 40; ++i) {
    disk_cache::write(key_of(std::to_string(i)), std::string(1000, 'x'));
    ASSERT_LE(cache_info().bytes, 20'000U);
    // The clock of a file system is too coarse to order these.
    for (const fs::path& path : fs::directory_iterator(folder())) {
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::minutes(1));
    }
    ASSERT_TRUE(disk_cache::read(key_of("0")));
  }
  EXPECT_FALSE(disk_cache::read(key_of("1")));
  EXPECT_TRUE(disk_cache::read(key_of("39")));
  disk_cache::write(key_of("huge"), std::string(30'000, 'x'));
  EXPECT_TRUE(disk_cache::read(key_of("39")));
}

TEST_F(DiskCache, SweepsWhatADeadWriterLeftAndNoOneElsesFile) {
  fs::create_directories(folder());
  const fs::path abandoned = folder() / ".kernelry-draft-0123456789abcdef";
  std::ofstream(abandoned) << "half";
  std::ofstream(folder() / "notes.bin") << "mine";
  disk_cache::write(key_of("a"), "first");
  EXPECT_FALSE(fs::exists(abandoned));
  clear_cache();
  EXPECT_EQ(cache_info().entries, 0U);
  EXPECT_EQ(only_file().filename(), "notes.bin");
}

TEST_F(DiskCache, TrustsNoFolderThatOthersCanWrite) {
  disk_cache::write(key_of("a"), "first");
  test::let_everyone_write(folder());
  LogCapture log;
  EXPECT_EQ(disk_cache::read(key_of("a")), std::nullopt);
  EXPECT_EQ(log.count("other users"), 1);
}

#ifndef _WIN32  // Windows has no limit on the size of a process's files.
const ChildProgram write_to_full_disk("write_to_full_disk", [](const std::string&) {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit small{100, 100};
  setrlimit(RLIMIT_FSIZE, &small);
  disk_cache::write(key_of("a"), std::string(1000, 'x'));
  return 0;
});

TEST_F(DiskCache, LeavesNothingWhenAWriteFails) {
  EXPECT_EQ(write_to_full_disk.run("", {{"KERNELRY_CACHE_DIR", folder().parent_path().string()}}), 0);
  EXPECT_TRUE(fs::is_empty(folder()));
}
#endif

const ChildProgram race_on_entries("race_on_entries", [](const std::string& rounds) {
  for (int i = 0; i < std::stoi(rounds); ++i) {
    const std::string contents(100'000, static_cast<char>('a' + i % 4));
    disk_cache::write(key_of(contents), contents);
    if (disk_cache::read(key_of(contents)) != contents) return 1;
  }
  return 0;
});

TEST_F(DiskCache, ShowsOnlyWholeEntriesToRacingAndDyingWriters) {
  const ChildProgram::Environment shared{{"KERNELRY_CACHE_DIR", folder().parent_path().string()}};
  const test::ProcessId doomed = race_on_entries.start("1000000", shared);
  std::vector<test::ProcessId> writers(16);
  for (test::ProcessId& writer : writers) writer = race_on_entries.start("20", shared);
  EXPECT_EQ(test::wait_for(writers.back()), 0);
  writers.pop_back();
  test::kill_process(doomed);
  EXPECT_EQ(test::wait_for(doomed), test::killed);
  for (const test::ProcessId writer : writers) EXPECT_EQ(test::wait_for(writer), 0);
  EXPECT_EQ(cache_info().entries, 4U);
}

}  // namespace
}  // namespace kernelry
