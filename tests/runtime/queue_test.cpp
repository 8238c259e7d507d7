#include <optional>

#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::Each;

class Queues : public DeviceTest {
protected:
  void report(std::int64_t index) {
    const Kernel kernel(
        {.source = "kernel lookup(i64 index) { if (index >= 10) fail(INDEX_OUT_OF_RANGE, index); }",
         .workgroup_size = {32}},
        device());
    kernel.launch(Items{64}, index);
  }

  /// Enough work that a queue which did not wait for it would run first.
  static void add_slowly(const Tensor& x) {
    for (int i = 0; i < steps; ++i) add_to(x, 1);
  }

  static constexpr int steps = 40;
  static constexpr std::int64_t count = 1 << 17;
};

TEST_P(Queues, RaiseAKernelsFirstErrorOnceAndGoOn) {
  const Tensor x = filled(1, 5, device());
  report(3);
  device().synchronize();
  report((std::int64_t{1} << 32) + 1);
  report(11);
  EXPECT_ERROR(index_out_of_range, "lookup: index 4294967297 is out of range", x.item<float>());
  EXPECT_EQ(x.item<float>(), 5);
  report(10);
  EXPECT_ERROR(index_out_of_range, "index 10 ", device().synchronize());
}

TEST_P(Queues, KeepTheirErrorsToThemselves) {
  const Queue side(device());
  {
    const QueueScope scope(side);
    report(10);
  }
  const Event reported = side.record();
  while (!reported.done()) std::this_thread::yield();
  report(1);
  EXPECT_NO_THROW(device().synchronize());
  EXPECT_ERROR(index_out_of_range, "lookup", side.synchronize());
}

TEST_P(Queues, AreChosenByTheInnermostScopeOfEachThread) {
  const Queue usual = device().queue();
  const Queue outer(device());
  const Queue inner(device());
  EXPECT_EQ(outer.device(), device());
  EXPECT_EQ(outer.native_handle() == nullptr, device().is_cpu());
  std::optional<QueueScope> first(std::in_place, outer);
  {
    const QueueScope second(inner);
    EXPECT_EQ(device().queue(), inner);
    on_threads(1, [&](int) { EXPECT_EQ(device().queue(), usual); });
  }
  EXPECT_EQ(device().queue(), outer);
  {
    const QueueScope second(inner);
    first.reset();
    EXPECT_EQ(device().queue(), inner);
  }
  EXPECT_EQ(device().queue(), usual);
}

TEST_P(Queues, WaitForEachOthersEvents) {
  const Queue side(device());
  const Tensor x = filled(count, 0, device());
  side.wait(device().queue().record());
  {
    const QueueScope scope(side);
    add_slowly(x);
  }
  device().queue().wait(side.record());
  device().queue().wait(Device::cpu().queue().record());
  EXPECT_THAT(x.to_vector<float>(), Each(steps));
}

TEST_P(Queues, TimeTheirEvents) {
  const Tensor x = filled(count, 0, device());
  const Event start = device().queue().record();
  add_slowly(x);
  const Event end = device().queue().record();
  EXPECT_GT(end.milliseconds_since(start), 0);
  EXPECT_LT(start.milliseconds_since(end), 0);
  EXPECT_TRUE(start.done() && end.done());
  if (!device().is_cpu()) {
    EXPECT_ERROR(invalid_argument, "no clock", end.milliseconds_since(Device::cpu().queue().record()));
  }
}

TEST_P(Queues, FinishTheirWorkWhenDropped) {
  Tensor x;
  std::optional<Event> event;
  {
    const QueueScope scope((Queue(device())));
    x = filled(count, 0, device());
    add_slowly(x);
    event = device().queue().record();
  }
  EXPECT_TRUE(event->done());
  device().queue().wait(*event);
  EXPECT_THAT(x.to_vector<float>(), Each(steps));
}

TEST_P(Queues, DoNotReuseMemoryThatAnotherStillWrites) {
  device().trim_memory();
  const Queue side(device());
  {
    const Tensor dropped = Tensor::empty({count}, DType::f32, device());
    const QueueScope scope(side);
    add_slowly(dropped);
  }
  const std::int64_t hits = stats().pool_hits;
  const Tensor reused = filled(count, 7, device());
  EXPECT_EQ(stats().pool_hits, hits + 1);
  side.synchronize();
  EXPECT_THAT(reused.to_vector<float>(), Each(7));
}

TEST_P(Queues, DoNotLendMemoryThatTheyStillWrite) {
  const Queue side(device());
  add_slowly(Tensor::empty({count}, DType::f32, device()));
  const Tensor reused = Tensor::empty({count}, DType::f32, device());
  const Queue usual = device().queue();
  const QueueScope scope(side);
  reused.copy_from(filled(count, 7, Device::cpu()));
  usual.synchronize();
  EXPECT_THAT(reused.to_vector<float>(), Each(7));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Queues);

TEST(CpuQueue, RaisesAnAccessOutOfBoundsAtTheNextSynchronize) {
  const Tensor x = filled(4, 0, Device::cpu());
  Kernel(add_to_source(), Device::cpu()).launch(Items{5}, x, 1, 5);
  EXPECT_ERROR(index_out_of_range, "add_to: ", Device::cpu().synchronize());
  EXPECT_NO_THROW(Device::cpu().synchronize());
}

}  // namespace
}  // namespace kernelry
