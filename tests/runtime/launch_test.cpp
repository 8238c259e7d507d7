#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::Each;
using testing::ElementsAre;

using Launch = DeviceTest;

TEST_P(Launch, HonoursAViewsOffset) {
  const Tensor x = ramp({5}, device());
  add_to(x.slice(0, 1, 4), 10);
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(0, 11, 12, 13, 4));
}

TEST_P(Launch, APlainBufferTakesAnyViewAndWritesItBack) {
  const Tensor x = ramp({5}, device());
  Kernel(add_to_source(), device()).launch(Items{2}, x.slice(0, 1, 5, 2), 10, 2);
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(0, 11, 2, 13, 4));
}

TEST_P(Launch, ChecksArgumentsAgainstTheSignature) {
  const Kernel kernel(add_to_source(), device());
  const Tensor x = ramp({4}, device());
  const Items four{4};
  EXPECT_ERROR(invalid_argument, "add_to: it takes 3 arguments (x, value, n), and was given 2",
               kernel.launch(four, x, 1));
  EXPECT_ERROR(invalid_argument, "'x' takes a tensor", kernel.launch(four, 1, 1, 4));
  EXPECT_ERROR(invalid_argument, "absent", kernel.launch(four, Tensor(), 1, 4));
  EXPECT_ERROR(invalid_argument, "'value' takes a value", kernel.launch(four, x, x, 4));
  EXPECT_ERROR(unsupported_dtype, "'x' takes f32, and was given i32",
               kernel.launch(four, Tensor::empty({4}, DType::i32, device()), 1, 4));
  EXPECT_ERROR(invalid_argument, "'n' takes index_t, and 2.5", kernel.launch(four, x, 1, 2.5));
  EXPECT_ERROR(invalid_argument, "out of its range", kernel.launch(four, x, 1e300, 4));
  EXPECT_ERROR(invalid_argument, "out of its range", kernel.launch(four, x, 1, UINT64_MAX));
  EXPECT_ERROR(invalid_argument, "-1 x 1 x 1 items", kernel.launch(Items{-1}, x, 1, 4));
  EXPECT_ERROR(invalid_argument, "groups", kernel.launch(Groups{INT64_MAX, 2}, x, 1, 4));
  const std::array<KernelArgument, 3> arguments{x, 1, 4};
  EXPECT_ERROR(invalid_argument, "native",
               kernel.launch(LaunchConfig{four, 16}, std::span<const KernelArgument>(arguments)));
  if (!device().is_cpu()) {
    EXPECT_ERROR(invalid_argument, "'x' is on cpu", kernel.launch(four, x.to(Device::cpu()), 1, 4));
  }
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(0, 1, 2, 3));
}

TEST_P(Launch, ThatIsEmptyIsCheckedAndNotRun) {
  const Kernel kernel(add_to_source(), device());
  const std::int64_t before = stats().launches;
  kernel.launch(Items{0}, ramp({0, 3}, device()), 1, 0);
  kernel.launch(Groups{2, 0}, ramp({1}, device()), 1, 1);
  EXPECT_ERROR(invalid_argument, "arguments", kernel.launch(Items{0}));
  EXPECT_EQ(stats().launches, before);
  kernel.launch(Items{1}, ramp({0}, device()), 1, 0);
  EXPECT_EQ(stats().launches, before + 1);
}

TEST_P(Launch, PassesStructsAsObjectsOrAsNumbers) {
  const Kernel kernel({.source = R"(
    struct Mixed { bool flag; index_t count; f32 pair[2]; };
    kernel unpack(out i64 y[], Mixed m, i32 small, u32 large, bool on) {
      y[0] = m.flag; y[1] = m.count; y[2] = i64(m.pair[1]); y[3] = small; y[4] = large; y[5] = on;
    })",
                       .workgroup_size = {1}},
                      device());
  struct Mixed {
    bool flag;
    std::int64_t count;
    std::array<float, 2> pair;
  };
  const Tensor y = Tensor::empty({6}, DType::i64, device());
  kernel.launch(Items{1}, y, Mixed{true, -7, {1, 2}}, INT32_MIN, UINT32_MAX, false);
  EXPECT_THAT(y.to_vector<std::int64_t>(), ElementsAre(1, -7, 2, INT32_MIN, UINT32_MAX, 0));

  const std::int64_t wide = std::int64_t{1} << 40;
  const std::vector<Scalar> numbers{false, wide, 3, 4.0};
  kernel.launch(Items{1}, y, numbers, 1, 2, true);
  EXPECT_THAT(y.to_vector<std::int64_t>(), ElementsAre(0, wide, 4, 1, 2, 1));

  EXPECT_ERROR(invalid_argument, "'m' takes 4 numbers", kernel.launch(Items{1}, y, 1, 1, 2, true));
  EXPECT_ERROR(invalid_argument, "24 bytes", kernel.launch(Items{1}, y, std::array<int, 2>{}, 1, 2, true));
  EXPECT_ERROR(invalid_argument, "'small' takes i32", kernel.launch(Items{1}, y, numbers, 1U << 31, 2, true));
  EXPECT_ERROR(invalid_argument, "'large' takes u32", kernel.launch(Items{1}, y, numbers, 1, -1, true));
  EXPECT_ERROR(invalid_argument, "'on' takes bool", kernel.launch(Items{1}, y, numbers, 1, 1, 2));
}

TEST_P(Launch, SpillsValuesPastTheDevicesLimit) {
  const Kernel kernel({.source = R"(
    kernel ends(out i32 y[], i32 table[1100], i32 last) { y[0] = table[0] + table[1099] + last; })",
                       .workgroup_size = {1}},
                      device());
  const Tensor y = Tensor::empty({3}, DType::i32, device());
  std::array<int, 1100> table{100};
  for (int i = 0; i < 3; ++i) {
    table.back() = i;
    kernel.launch(Items{1}, y.slice(0, i, i + 1), table, 50);
  }
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(150, 151, 152));
}

TEST_P(Launch, KeepsIdsLogicalPastTheGridLimit) {
  const Kernel kernel({.source = R"(
    kernel number(out i32 y[]) {
      index_t group = (group_id(2) * group_count(1) + group_id(1)) * group_count(0) + group_id(0);
      y[group] = group;
    })",
                       .workgroup_size = {1}},
                      device());
  std::vector<int> expected(2 * 70'000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const Groups groups : {Groups{70'000, 2}, Groups{2, 70'000}, Groups{1, 2, 70'000}}) {
    const Tensor y = Tensor::from(std::vector<int>(expected.size(), -1), device());
    kernel.launch(groups, y);
    EXPECT_TRUE(y.to_vector<int>() == expected);
  }
}

TEST_P(Launch, ReachesTheLastRowOfAHugeTensor) {
  // Past 2^32 or 2^31 elements where the device has room, and past the 32-bit program's limit everywhere.
  const std::size_t gibibytes = device().properties().max_allocation >> 30;
  const std::int64_t rows = (std::int64_t{1} << (gibibytes >= 12 ? 22 : gibibytes >= 3 ? 21 : 20)) + 1;
  const Kernel kernel({.source = R"(
    kernel mark(out u8 x[], i32 row) { x[index_t(row) * 1024 + global_id(0)] = sizeof(index_t); })",
                       .workgroup_size = {64}},
                      device());
  {
    const Tensor x = Tensor::empty({rows, 1024}, DType::u8, device());
    kernel.launch(Items{1024}, x, rows - 1);
    kernel.launch(Items{1024}, x.select(0, 0), 0);
    EXPECT_THAT(x.select(0, -1).to_vector<std::uint8_t>(), Each(8));
    EXPECT_THAT(x.select(0, 0).to_vector<std::uint8_t>(), Each(4));
    EXPECT_THAT(x.slice(0, -1, -rows - 1, 1 - rows).select(1, 5).to_vector<std::uint8_t>(),
                ElementsAre(8, 4));
  }
  device().trim_memory();
}

TEST_P(Launch, ChecksTheAlignmentThatPacksNeed) {
  const Kernel kernel(
      {.source = "kernel packed(inout f32 x[]) { f32 v[4]; load_pack(x, 0, v); x[0] = v[3]; }",
       .workgroup_size = {1}},
      device());
  const Tensor x = ramp({8}, device());
  EXPECT_ERROR(invalid_argument, "aligned to 16 bytes", kernel.launch(Items{1}, x.slice(0, 1, 8)));
  kernel.launch(Items{1}, x.slice(0, 4, 8));
  EXPECT_EQ(x.select(0, 4).item<float>(), 7);
}

TEST_P(Launch, ReportsALoopThatTheDeviceCutShort) {
  const Kernel kernel({.source = R"(
    kernel spin(inout u32 y[], i32 n) { u32 h = y[0]; for (i32 i = 0; i < n; ++i) h = h * 31u + u32(i); y[0] = h; })",
                       .workgroup_size = {1}},
                      device());
  const Tensor y = Tensor::from(std::array{1U}, device());
  kernel.launch(Items{1}, y, 100'000);
  if (device().properties().loop_limit > 0) {
    EXPECT_ERROR(launch_failed, "spin: the loops of one thread", device().synchronize());
  } else {
    std::uint32_t expected = 1;
    for (std::uint32_t i = 0; i < 100'000; ++i) expected = expected * 31 + i;
    EXPECT_EQ(y.item<std::uint32_t>(), expected);
  }
}

TEST_P(Launch, RunsThousandsInOrder) {
  const Kernel kernel(add_to_source(), device());
  const Tensor x = filled(100, 0, device());
  for (int i = 0; i < 3000; ++i) kernel.launch(Items{100}, x, 1, 100);
  EXPECT_THAT(x.to_vector<float>(), Each(3000));
}

TEST_P(Launch, IsSafeFromManyThreads) {
  const Kernel kernel(add_to_source(), device());
  on_threads(6, [&](int thread) {
    const QueueScope scope(thread % 2 == 0 ? device().queue() : Queue(device()));
    for (int round = 0; round < 10; ++round) {
      const Tensor x = filled(300, 0, device());
      for (int i = 0; i < 10; ++i) kernel.launch(Items{300}, x, thread, 300);
      ASSERT_THAT(x.to_vector<float>(), Each(10 * thread));
    }
  });
}

TEST_P(Launch, NeedsAKernelThatFitsTheDevice) {
  const auto with = [&](const std::function<void(KernelSource&)>& change) {
    KernelSource source = add_to_source();
    change(source);
    return Kernel(source, device());
  };
  EXPECT_ERROR(invalid_argument, "0 x 1 x 1", with([](KernelSource& s) { s.workgroup_size = {0}; }));
  EXPECT_ERROR(backend_not_supported, "65536 threads", with([](KernelSource& s) {
                 s.workgroup_size = {256, 256};
               }));
  EXPECT_ERROR(backend_not_supported, "shared memory",
               with([](KernelSource& s) { s.shared_memory = SIZE_MAX; }));
  // PoCL has as much as the processor's cache, which may be more than one array can hold.
  EXPECT_ERROR(backend_not_supported, "shared memory", with([&](KernelSource& s) {
                 s.source = "kernel k(inout f32 y[]) {";
                 for (std::size_t bytes = 0; bytes <= device().properties().shared_memory; bytes += 1 << 20) {
                   s.source += "{ shared f32 t[256][1024]; t[0][0] = 1; y[0] += t[0][0]; }";
                 }
                 s.source += "}";
               }));
  EXPECT_ERROR(compile_failed, "broken.kr:1:", with([](KernelSource& s) {
                 s = {.source = "kernel (", .file_name = "broken.kr"};
               }));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Launch);

}  // namespace
}  // namespace kernelry
