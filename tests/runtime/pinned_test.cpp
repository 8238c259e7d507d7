#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::Each;

class Pinned : public DeviceTest {
protected:
  static std::span<float> floats(const PinnedMemory& memory) {
    return {reinterpret_cast<float*>(memory.bytes().data()), memory.bytes().size() / sizeof(float)};
  }

  static std::vector<float> copied(std::span<const float> values) { return {values.begin(), values.end()}; }
};

TEST_P(Pinned, TransfersKeepTheirPlaceInTheQueue) {
  // The larger is past the runtime's own buffers.
  for (const std::int64_t count : {3, 3 << 19}) {
    const PinnedMemory memory(device(), 2 * count * sizeof(float));
    EXPECT_EQ(memory.device(), device());
    std::ranges::fill(floats(memory), 2);
    const Tensor x = filled(count, 7, device());
    memory.upload(x);
    add_to(x, 1);
    memory.download(x, count * sizeof(float));
    add_to(x, 1);
    memory.synchronize();
    EXPECT_TRUE(memory.done());
    EXPECT_EQ(std::ranges::count(floats(memory).first(count), 2), count);
    EXPECT_EQ(std::ranges::count(floats(memory).last(count), 3), count);
    EXPECT_EQ(std::ranges::count(x.to_vector<float>(), 4), count);
  }
}

TEST_P(Pinned, BlocksDoNotOverlap) {
  std::vector<PinnedMemory> blocks;
  for (int i = 0; i < 50; ++i) {
    const std::int64_t count = 1 + 997 * i;
    blocks.emplace_back(device(), count * sizeof(float))
        .download(filled(count, static_cast<float>(i), device()));
  }
  device().synchronize();
  for (int i = 0; i < 50; ++i) EXPECT_THAT(copied(floats(blocks[i])), Each(i));
}

TEST_P(Pinned, OutlivesItsTransfers) {
  const Tensor x = filled(1 << 17, 0, device());
  for (int i = 0; i < 20; ++i) add_to(x, 1);
  {
    const PinnedMemory memory(device(), 4 * sizeof(float));
    std::ranges::fill(floats(memory), 5);
    memory.upload(x.slice(0, 1, 5));
  }
  std::ranges::fill(floats(PinnedMemory(device(), 4 * sizeof(float))), 9);
  EXPECT_THAT(x.slice(0, 0, 6).to_vector<float>(), testing::ElementsAre(20, 5, 5, 5, 5, 20));
}

TEST_P(Pinned, RaisesTheErrorOfWhatItDownloaded) {
  const Tensor x = filled(4, 0, device());
  const PinnedMemory memory(device(), 4 * sizeof(float));
  const Kernel lookup({.source = "kernel lookup(inout f32 x[]) { x[0] = 1; fail(INDEX_OUT_OF_RANGE, 10); }",
                       .workgroup_size = {1}},
                      device());
  lookup.launch(Items{1}, x);
  memory.download(x);
  EXPECT_ERROR(index_out_of_range, "index 10 ", memory.synchronize());
}

TEST_P(Pinned, RefusesWhatDoesNotFit) {
  const PinnedMemory memory(device(), 16);
  const Tensor x = filled(4, 0, device());
  EXPECT_ERROR(invalid_argument, "16 bytes from 1 on pass the end", memory.upload(x, 1));
  EXPECT_ERROR(invalid_argument, "pass the end", memory.download(x, SIZE_MAX));
  EXPECT_ERROR(invalid_argument, "contiguous", memory.download(x.reshape({2, 2}).permute({1, 0})));
  EXPECT_ERROR(out_of_memory, "pins at most", PinnedMemory(device(), SIZE_MAX));
  if (!device().is_cpu())
    EXPECT_ERROR(invalid_argument, "is pinned for", memory.upload(filled(4, 0, Device::cpu())));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Pinned);

}  // namespace
}  // namespace kernelry
