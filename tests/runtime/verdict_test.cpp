// An error that a kernel finds reaches whoever uses its result, by whatever way.
#include <optional>

#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

class Verdicts : public DeviceTest {
protected:
  Tensor look_up(std::int64_t index) const {
    const Kernel kernel({.source = R"(
      kernel look_up(out f32 y[], i64 index) {
        if (index >= 10) fail(INDEX_OUT_OF_RANGE, index);
        y[0] = 5;
      })",
                         .workgroup_size = {1}},
                        device());
    Tensor y = Tensor::empty({1}, DType::f32, device());
    kernel.launch(Items{1}, y, index);
    return y;
  }

  Tensor look_up_on(const Queue& queue, std::int64_t index) const {
    const QueueScope scope(queue);
    return look_up(index);
  }
};

TEST_P(Verdicts, FollowTheResultToAnotherQueue) {
  const Queue side(device());
  const Tensor good = filled(1, 3, device());
  const Tensor y = look_up_on(side, 11);
  EXPECT_EQ(good.item<float>(), 3);
  EXPECT_ERROR(index_out_of_range, "index 11", y.item<float>());
  EXPECT_EQ(y.item<float>(), 5);
  EXPECT_NO_THROW(side.synchronize());
}

TEST_P(Verdicts, FollowWhatIsComputedFromTheResult) {
  const Queue side(device());
  const std::vector<std::function<Tensor(const Tensor&)>> steps{
      [](const Tensor& y) { return add(y, y); }, [](const Tensor& y) { return sum(y.expand({7})); },
      [](const Tensor& y) {
        return y.expand({2, 3}).contiguous();
      },
      [&](const Tensor& y) {
        Tensor target = filled(1, 0, device());
        target.copy_from(y);
        return target;
      },
      [&](const Tensor& y) {
        Tensor z;
        Graph::record(device(), [&] { z = mul(y, y); }).replay();
        return z;
      }};
  for (const auto& step : steps) {
    Tensor derived;
    {
      const QueueScope scope(side);
      derived = step(look_up(12));
    }
    EXPECT_ERROR(index_out_of_range, "index 12", derived.to_vector<float>());
  }
}

TEST_P(Verdicts, OutliveTheirQueue) {
  const Tensor y = look_up_on(Queue(device()), 13);
  EXPECT_ERROR(index_out_of_range, "index 13", y.item<float>());
  look_up_on(Queue(device()), 14);
  EXPECT_ERROR(index_out_of_range, "index 14", device().synchronize());
}

TEST_P(Verdicts, ReachWhoeverWaitsForAnEvent) {
  const Queue side(device());
  const Event before = side.record();
  look_up_on(side, 15);
  const Event after = side.record();
  EXPECT_NO_THROW(before.synchronize());
  EXPECT_ERROR(index_out_of_range, "index 15", after.synchronize());
  EXPECT_NO_THROW(after.synchronize());

  look_up_on(side, 16);
  device().queue().wait(side.record());
  EXPECT_ERROR(index_out_of_range, "index 16", device().synchronize());

  look_up_on(side, 1);
  EXPECT_NO_THROW(side.record().synchronize());
  look_up_on(side, 17);
  EXPECT_ERROR(index_out_of_range, "index 17", side.synchronize());
}

TEST_P(Verdicts, AreNotTakenByAnotherThread) {
  const Tensor y = look_up(18);
  on_threads(1, [&](int) { EXPECT_EQ(look_up(1).item<float>(), 5); });
  on_threads(1, [&](int) { EXPECT_ERROR(index_out_of_range, "index 18", device().synchronize()); });
  on_threads(2, [&](int) { EXPECT_ERROR(index_out_of_range, "index 18", y.item<float>()); });
  EXPECT_ERROR(index_out_of_range, "index 18", y.item<float>());
}

TEST_P(Verdicts, StayOnTheQueueUntilTheirOwnThreadHasThem) {
  const Tensor y = look_up(24);
  on_threads(1, [&](int) {
    EXPECT_ERROR(index_out_of_range, "index 24", y.item<float>());
    EXPECT_EQ(look_up(1).item<float>(), 5);
  });
  EXPECT_ERROR(index_out_of_range, "index 24", device().synchronize());
}

TEST_P(Verdicts, GoToTheThreadThatFailed) {
  on_threads(4, [&](int thread) {
    for (int i = 0; i < 20; ++i) {
      if (thread % 2 == 0) {
        EXPECT_EQ(look_up(thread).item<float>(), 5);
      } else {
        EXPECT_ERROR(index_out_of_range, "index " + std::to_string(100 * thread + i) + " ",
                     look_up(100 * thread + i).item<float>());
      }
    }
  });
}

TEST_P(Verdicts, OfThreadsThatNeverReadAreKept) {
  on_threads(1, [&](int) { look_up(19); });
  for (int i = 0; i < 100; ++i) on_threads(1, [&](int) { look_up(1); });
  EXPECT_ERROR(index_out_of_range, "index 19", device().synchronize());
}

TEST_P(Verdicts, EndWhenTheTensorIsWrittenAgain) {
  const Tensor y = look_up(20);
  EXPECT_ERROR(index_out_of_range, "index 20", y.item<float>());
  add_to(y, 1);
  on_threads(1, [&](int) { EXPECT_THAT(y.to_vector<float>(), ElementsAre(6)); });
}

TEST_P(Verdicts, AreRaisedBeforeMemoryIsShared) {
  const Queue side(device());
  EXPECT_ERROR(index_out_of_range, "index 21", lend(look_up_on(side, 21), {}));
  EXPECT_ERROR(index_out_of_range, "index 22", raise_errors(look_up_on(side, 22)));
  if (device().is_cpu()) {
    EXPECT_ERROR(index_out_of_range, "index 23", look_up_on(side, 23).data<float>());
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(Verdicts);

TEST(Verdict, SurvivesAReadFromInsideItsLaunch) {
  const Tensor flag = Tensor::from(std::vector{0}, Device::cpu());
  const SettingsGuard interrupting([&](Settings& settings) {
    settings.check_interrupt = [&] { *flag.data<int>() = flag.item<int>() + 1; };
  });
  Kernel({.source = "kernel late(in i32 flag[]) { while (flag[0] == 0) {} fail(INDEX_OUT_OF_RANGE, 42); }",
          .workgroup_size = {1}},
         Device::cpu())
      .launch(Items{1}, flag);
  EXPECT_ERROR(index_out_of_range, "index 42", Device::cpu().synchronize());
}

}  // namespace
}  // namespace kernelry
