#include "runtime/memory/pool.hpp"

#include "backends/cpu/cpu.hpp"
#include "platform/host.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::Each;

class Memory : public DeviceTest {
protected:
  Tensor bytes(std::int64_t count) { return Tensor::empty({count}, DType::u8, device()); }
};

TEST_P(Memory, IsReusedAndCounted) {
  device().trim_memory();
  const Stats before = stats();
  for (int i = 0; i < 100; ++i) {
    const Tensor x = bytes(1'000'000 + i);
    ASSERT_GE(stats().bytes_in_use, before.bytes_in_use + 1'000'000);
    ASSERT_LE(stats().bytes_in_use, before.bytes_in_use + 1'130'000);
  }
  EXPECT_EQ(stats().allocations, before.allocations + 1);
  EXPECT_EQ(stats().pool_hits, before.pool_hits + 99);
  EXPECT_EQ(stats().bytes_in_use, before.bytes_in_use);
  EXPECT_GE(stats().peak_bytes_in_use, before.bytes_in_use + 1'000'000);
  EXPECT_GT(stats().bytes_pooled, before.bytes_pooled);
  device().trim_memory();
  EXPECT_EQ(stats().bytes_pooled, before.bytes_pooled);
}

TEST_P(Memory, PastTheCapIsGivenBackAfterItsWork) {
  device().trim_memory();
  const std::int64_t others = stats().bytes_pooled;
  const SettingsGuard capped([](Settings& settings) { settings.pool_max_bytes = 1 << 20; });
  for (const std::int64_t count : {100'000, 200'000, 50'000, 400'000, 100'000}) {
    add_to(filled(count, 1, device()), 1);
    EXPECT_LE(stats().bytes_pooled - others, 1 << 20);
  }
  EXPECT_GT(stats().bytes_pooled, others);
}

TEST_P(Memory, ThatRunsOutLeavesTheDeviceWorking) {
  const Tensor kept = filled(10, 3, device());
  EXPECT_ERROR(out_of_memory, to_string(device()) + " cannot hold", bytes(std::int64_t{1} << 50));
  add_to(kept, 1);
  EXPECT_THAT(kept.to_vector<float>(), Each(4));
}

TEST_P(Memory, HoldsMoreTensorsThanVulkanHasAllocations) {
  std::vector<Tensor> tensors;
  tensors.reserve(5000);
  for (int i = 0; i < 5000; ++i) tensors.push_back(Tensor::from(std::vector<int>(1 + i % 200, i), device()));
  // Dropping every other one leaves gaps for the next to fill.
  for (int i = 0; i < 5000; i += 2) tensors[i] = {};
  device().trim_memory();
  for (int i = 0; i < 5000; i += 2) tensors[i] = Tensor::from(std::vector<int>(1 + i % 70, i), device());
  for (int i = 0; i < 5000; i += 37) ASSERT_THAT(tensors[i].to_vector<int>(), Each(i));
  tensors.clear();
  device().trim_memory();
}

TEST_P(Memory, PastOneVulkanBindingIsReachable) {
  const std::int64_t count = (129 << 20) / 4;
  {
    const Tensor x = Tensor::empty({count}, DType::f32, device());
    x.select(0, -1).copy_from(filled(1, 4, device()).select(0, 0));
    const Kernel kernel(
        {.source = "kernel last(inout f32 x[], index_t n) { x[0] = x[n - 1]; }", .workgroup_size = {1}},
        device());
    kernel.launch(Items{1}, x, count);
    EXPECT_EQ(x.select(0, 0).item<float>(), 4);
  }
  device().trim_memory();
}

KERNELRY_TEST_ON_EVERY_DEVICE(Memory);

TEST(Pool, OfTheHostKeepsLittleMoreThanThePeak) {
  const Device host = Device::cpu();
  host.trim_memory();
  const std::int64_t others = stats().bytes_pooled;
  constexpr std::int64_t largest = 100 << 20;
  for (std::int64_t size = 1 << 20; size <= largest; size += 3 << 20) Tensor::empty({size}, DType::u8, host);
  EXPECT_LE(stats().bytes_pooled - others, 2 * largest);
  const std::int64_t hits = stats().pool_hits;
  for (int i = 0; i < 3; ++i) Tensor::empty({8 << 20}, DType::u8, host);
  EXPECT_GE(stats().pool_hits, hits + 2);
  Tensor::empty({static_cast<std::int64_t>(platform::usable_memory() / 8)}, DType::u8, host);
  EXPECT_LE(stats().bytes_pooled - others, platform::usable_memory() / 16);
  host.trim_memory();
}

TEST(Pool, EmptiesItselfBeforeItGivesUp) {
  const std::unique_ptr<backend::Device> small = std::move(cpu::discover().devices.front());
  small->properties.memory = 1000 << 10;
  const std::unique_ptr<backend::Queue> queue = small->make_queue();
  Pool pool(*small, "small");
  const auto lane = pool.open(*queue);
  pool.give_back(pool.take(400 << 10, lane));
  // Its size class would not fit either.
  Pool::Block large = pool.take(990 << 10, lane);
  EXPECT_EQ(large.memory->size, 990U << 10);
  EXPECT_ERROR(out_of_memory, "small cannot hold", pool.take(20 << 10, lane));
  pool.give_back(std::move(large));
  pool.trim();
}

}  // namespace
}  // namespace kernelry
