#include <fstream>

#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;

const Tunable cost("test cost", {1, 2, 3, 4});

std::int64_t pick_cost(Device device, std::int64_t size) { return cost.pick(device, DType::f32, {size}); }

const ChildProgram picks("pick_cost", [](const std::string& size) {
  return static_cast<int>(pick_cost(Device::cpu(), std::stoi(size)));
});

/// Candidate 1 is by far the slowest, 2 is wrong, and 3 throws.
std::vector<Trial> tune_cost(Device device, std::int64_t size, const TuneOptions& options = {}) {
  const auto work = [&]() -> std::vector<Tensor> {
    const std::int64_t candidate = pick_cost(device, size);
    if (candidate == 1) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (candidate == 3) throw Error(ErrorCode::backend_not_supported, "too large");
    return {filled(size, candidate == 2 ? 1.01F : 1, device)};
  };
  return tune(device, work, options);
}

class Tuner : public DeviceTest {
protected:
  TemporaryDirectory cache_;
  SettingsGuard settings_{[this](Settings& settings) { settings.cache_dir = cache_.text(); }};
};

TEST_P(Tuner, RejectsWrongCandidatesAndKeepsTheFastestOfTheRest) {
  int heard = 0;
  const std::vector<Trial> trials = tune_cost(device(), 72, {[&](const Trial&) { ++heard; }});
  ASSERT_EQ(trials.size(), 4U);
  EXPECT_EQ(heard, 4);
  EXPECT_THAT(trials[1].problem, testing::HasSubstr("result 0 differs by 0.01"));
  EXPECT_EQ(trials[2].problem, "too large");
  EXPECT_TRUE(trials[3].won);
  EXPECT_EQ(pick_cost(device(), 120), 4);
  EXPECT_EQ(pick_cost(device(), 121), 1);
  EXPECT_EQ(pick_cost(device(), 128), 1);
}

TEST_P(Tuner, RejectsACandidateThatLeavesTheLastResultInPlace) {
  const Tunable written("test written", {64, 8});
  const Tensor ones = filled(64, 1, device());
  const std::vector<Trial> trials = tune(device(), [&] {
    const Tensor result = Tensor::empty({72}, DType::f32, device());
    const std::int64_t count = written.pick(device(), DType::f32, {64});
    result.slice(0, 0, count).copy_from(ones.slice(0, 0, count));
    return std::vector{result};
  });
  ASSERT_EQ(trials.size(), 2U);
  EXPECT_TRUE(trials[0].won);
  EXPECT_EQ(trials[1].problem, "result 0 differs by inf");
}

TEST_P(Tuner, RefusesWorkThatItCannotCheck) {
  EXPECT_ERROR(invalid_argument, "must return its results",
               tune(device(), [] { return std::vector<Tensor>(); }));
  float value = 0;
  EXPECT_ERROR(invalid_argument, "does not repeat itself", tune(device(), [&] {
                 pick_cost(device(), 1);
                 return std::vector{filled(1, ++value, device())};
               }));
  EXPECT_ERROR(invalid_argument, "no candidates", Tunable("none", {}));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Tuner);

TEST(TuningRecords, ServeLaterProcessesUnlessDamaged) {
  const TemporaryDirectory cache;
  const SettingsGuard settings([&](Settings& changed) { changed.cache_dir = cache.text(); });
  tune_cost(Device::cpu(), 1000);
  const ChildProgram::Environment environment{{"KERNELRY_CACHE_DIR", cache.text()}};
  EXPECT_EQ(picks.run("1000", environment), 4);
  EXPECT_EQ(picks.run("10", environment), 1);
  EXPECT_EQ(Tunable("test cost", {1, 4}).pick(Device::cpu(), DType::f32, {1000}), 1) << "the record is stale";
  for (const fs::directory_entry& entry : fs::directory_iterator(cache.path() / "kernels"))
    std::fstream(entry.path()).seekp(-1, std::ios::end) << '2';
  EXPECT_EQ(picks.run("1000", environment), 1);
}

}  // namespace
}  // namespace kernelry
