#include <kernelry/extend/cpu/parallel.hpp>

#include <atomic>
#include <thread>

#include "runtime/helpers.hpp"

namespace kernelry::cpu {
namespace {

class ParallelFor : public testing::Test {
  SettingsGuard three_{[](Settings& settings) { settings.threads = 3; }};
};

void expect_covered_once(std::int64_t count, std::int64_t grain) {
  std::vector<int> visits(count);
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    EXPECT_GE(end - begin, std::min(count, grain));
    for (std::int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
}

TEST_F(ParallelFor, CoversTheRangeOnce) {
  for (const std::int64_t count : {0, 1, 2, 7, 100, 10'007}) {
    for (const std::int64_t grain : {0, 1, 3, 64}) expect_covered_once(count, grain);
  }
}

TEST_F(ParallelFor, UsesAsManyThreadsAsTheSettingsSay) {
  for (const int threads : {1, 4, 2}) {
    const SettingsGuard chosen([&](Settings& settings) { settings.threads = threads; });
    EXPECT_EQ(thread_count(), threads);
    // It ends only when that many pieces are running at once. mingw-w64's std::barrier can miss its opening.
    std::atomic<int> arrived = 0;
    parallel_for(threads, 1, [&](std::int64_t, std::int64_t) {
      for (++arrived; arrived < threads;) std::this_thread::yield();
    });
  }
}

TEST_F(ParallelFor, KeepsSmallAndNestedWorkOnItsThread) {
  const auto stays = [](std::int64_t count, std::int64_t grain) {
    const std::thread::id caller = std::this_thread::get_id();
    parallel_for(count, grain,
                 [&](std::int64_t, std::int64_t) { EXPECT_EQ(std::this_thread::get_id(), caller); });
  };
  stays(100, 64);
  parallel_for(12, 1, [&](std::int64_t, std::int64_t) { stays(100, 1); });
}

TEST_F(ParallelFor, RethrowsAndGoesOn) {
  const auto fault = [](std::int64_t, std::int64_t end) {
    if (end == 100) throw Error(ErrorCode::launch_failed, "the last piece");
  };
  EXPECT_ERROR(launch_failed, "the last piece", parallel_for(100, 1, fault));
  expect_covered_once(100, 1);
}

TEST_F(ParallelFor, ServesManyCallers) {
  on_threads(4, [](int) {
    for (int i = 0; i < 300; ++i) expect_covered_once(50, 1);
  });
}

}  // namespace
}  // namespace kernelry::cpu
