#include <cmath>

#include <kernelry/extend/cpu/half.hpp>

#include "compiler/interpreter/interpreter.hpp"
#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Builtins = DeviceTest;

KernelSource group_functions(std::int64_t threads, std::int64_t width) {
  return {.source = R"(
    struct Span { i64 low; f32 high; };
    Span widen(Span a, Span b) { return Span(min(a.low, b.low), max(a.high, b.high)); }
    kernel together(out i32 y[]) {
      i32 i = local_index();
      i32 value = i * 7 % 11;
      Span span = group_reduce(Span(value, value), widen, WIDTH);
      y[i * 6] = group_sum(value, WIDTH);
      y[i * 6 + 1] = group_sum(i, WIDTH);
      y[i * 6 + 2] = span.high * 100 + span.low;
      y[i * 6 + 3] = group_argmax(f32(value), i, WIDTH);
      y[i * 6 + 4] = group_scan(value, WIDTH);
      y[i * 6 + 5] = subgroup_shuffle(i, 0) + subgroup_lane() + (subgroup_shuffle_xor(i, SUBGROUP_SIZE / 2) ^ SUBGROUP_SIZE / 2);
    })",
          .workgroup_size = {threads},
          .defines = {{"WIDTH", std::to_string(width)}}};
}

std::vector<int> expected_group_results(int threads, int width) {
  const auto value = [](int i) { return i * 7 % 11; };
  std::vector<int> expected;
  for (int i = 0; i < threads; ++i) {
    int total = 0, ids = 0, low = 99, best = i - i % width, prefix = 0;
    for (int other = i - i % width; other < i - i % width + width; ++other) {
      total += value(other);
      ids += other;
      low = std::min(low, value(other));
      if (value(other) > value(best)) best = other;
      if (other <= i) prefix += value(other);
    }
    expected.insert(expected.end(), {total, ids, value(best) * 100 + low, best, prefix, 2 * i});
  }
  return expected;
}

TEST_P(Builtins, GroupFunctionsTakeAnyWidth) {
  for (const auto& [threads, width] : {std::pair{256, 256}, {128, 4}, {128, 64}, {100, 100}, {1024, 1024}}) {
    if (threads > device().properties().max_workgroup_size) continue;
    EXPECT_EQ(results_of<int>(device(), group_functions(threads, width), threads * 6, Groups{1}),
              expected_group_results(threads, width))
        << threads << " threads by " << width;
  }
}

TEST_P(Builtins, GroupFunctionsCountBools) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel count(out i32 y[]) {
      bool is_odd = local_index() % 2 == 1;
      i32 counts[4] = {group_sum(is_odd), group_scan(is_odd), group_scan(is_odd, 4u), group_scan(2, 8l)};
      if (local_index() == 11) store_pack(y, 0, counts);
    })",
                                        .workgroup_size = {16}},
                                       4, Groups{1});
  EXPECT_THAT(results, ElementsAre(8, 6, 2, 8));
}

TEST_P(Builtins, SharedArraysMayBeLarge) {
  const auto length = std::min<std::size_t>(device().properties().shared_memory, 96 << 10) / 24;
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel fill(out i32 y[], i32 last) {
      shared i32 first[LENGTH], second[3 * LENGTH];
      if (local_index() == 0) first[last] = 1, second[0] = 2, second[3 * last] = 3;
      barrier();
      y[local_index()] = first[last] * 100 + second[0] * 10 + second[3 * last];
    })",
                                        .workgroup_size = {2},
                                        .defines = {{"LENGTH", std::to_string(length)}}},
                                       2, Groups{1}, length - 1);
  EXPECT_THAT(results, ElementsAre(123, 123));
}

TEST(Interpreter, GroupFunctionsAgreeAtEverySubgroupWidth) {
  for (int subgroup = 1; subgroup <= 64; subgroup *= 2) {
    for (const auto& [threads, width] : {std::pair{192, 192}, {256, 16}, {1024, 512}}) {
      const dialect::InterpretedKernel kernel(group_functions(threads, width),
                                              {.target = {.subgroup_size = subgroup}});
      std::vector<int> results(threads * 6);
      const auto bytes = std::as_bytes(std::span(results));
      const std::array<const void*, 1> block{results.data()};
      kernel.run(std::as_bytes(std::span(block)),
                 std::array{dialect::Bounds{bytes.data(), bytes.data() + bytes.size()}}, {}, 0, 1);
      EXPECT_EQ(results, expected_group_results(threads, width))
          << subgroup << " lanes, " << threads << " threads";
    }
  }
}

template <class T>
void expect_atomics(Device device) {
  const auto results = results_of<T>(device,
                                     {.source = R"(
    kernel atomics(inout T y[]) {
      shared T counts[2][2];
      i32 i = global_id(0);
      if (local_index() < 4) counts[local_index() / 2][local_index() % 2] = 0;
      barrier();
      atomic_add(counts[0][1], 1);
      atomic_min(counts[1][0], -i);
      barrier();
      if (local_index() == 0) {
        atomic_add(y[0], counts[0][1]);
        atomic_min(y[1], counts[1][0]);
      }
      atomic_max(y[2], i);
      if (atomic_cas(y[3], 0, 5) == 0) atomic_add(y[4], 1);
      atomic_add(y[6], atomic_add(y[5], 1));
    })",
                                      .workgroup_size = {64}},
                                     7, Groups{4});
  EXPECT_THAT(results, ElementsAre(256, -255, 255, 5, 1, 256, 255 * 128)) << to_string(dtype_of<T>());
}

TEST_P(Builtins, AtomicsReturnTheOldValue) {
  expect_atomics<int>(device());
  expect_atomics<float>(device());
  expect_atomics<std::int64_t>(device());
  if (device().supports(DType::f64)) expect_atomics<double>(device());
}

TEST_P(Builtins, PacksAndElementsMoveEveryDtype) {
  const KernelSource source{.source = R"(
    kernel reverse(in T x[], out T y[]) {
      real wide[16], narrow[2], flipped[16];
      load_pack(x, 0, wide);
      load_pack(x, 16, narrow);
      for (i32 i = 0; i < 16; ++i) flipped[i] = wide[15 - i];
      store_pack(y, 0, flipped);
      store_pack(y, 18, narrow);
      y[16] = x[19];
      y[17] = x[18];
    })",
                            .workgroup_size = {1}};
  for (const DType dtype : all_dtypes) {
    if (!device().supports(dtype)) continue;
    const std::size_t size = item_size(dtype);
    std::vector<std::uint8_t> bytes(20 * size), expected, actual(bytes.size());
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = dtype == DType::boolean ? i % 3 == 0 : 0x81 + i % 97;
    for (const int i : {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 19, 18, 16, 17}) {
      expected.insert(expected.end(), &bytes[i * size], &bytes[i * size] + size);
    }
    const Tensor y = Tensor::empty({20}, dtype, device());
    Kernel(source, device(), dtype)
        .launch(Groups{1}, Tensor::from_host(bytes.data(), {20}, dtype, device()), y);
    y.to_host(actual.data());
    EXPECT_EQ(actual, expected) << to_string(dtype);
  }
}

TEST_P(Builtins, APackSeesAnElementThatWasJustWritten) {
  const KernelSource source{.source = R"(
    kernel chain(inout T y[], i32 i, i32 j) {
      f32 pack[2];
      load_pack(y, j, pack);
      y[i] = pack[0] + 1;
      load_pack(y, j, pack);
      y[i + 1] = pack[0] + 1;
    })",
                            .workgroup_size = {1}};
  std::array<Float16, 2> values{Float16(0.F), Float16(0.F)};
  const Tensor y = Tensor::from_host(values.data(), {2}, DType::f16, device());
  Kernel(source, device(), DType::f16).launch(Groups{1}, y, 0, 0);
  y.to_host(values.data());
  EXPECT_THAT((std::array<float, 2>{values[0], values[1]}), ElementsAre(1, 2));
}

template <class Half>
void expect_rounding(Device device, DType dtype) {
  std::vector<float> values{INFINITY, -INFINITY,  65519.F,      65520.F,   3.4e38F, -0.F,
                            0x1p-25F, 0x1.8p-24F, 0x1.ffcp-15F, NAN,       464.F,   465.F,
                            61440.F,  -61439.F,   0x1p-10F,     0x1.8p-16F};
  for (std::uint32_t bits = 0x33000000; values.size() < 1 << 16; bits += 0x5800)
    values.push_back(std::bit_cast<float>(bits));
  const auto count = std::ssize(values);
  const Tensor wide = Tensor::from(values, device);
  Kernel({.source = "kernel narrow(inout f32 x[], inout T y[]) { index_t i = global_id(0); y[i] = x[i]; x[i] "
                    "= y[i]; }"},
         device, dtype)
      .launch(Items{count}, wide, Tensor::empty({count}, dtype, device));
  const auto rounded = wide.to_vector<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_THAT(rounded[i], testing::NanSensitiveFloatNear(Half(values[i]), 0))
        << to_string(dtype) << " of " << values[i];
  }
}

TEST_P(Builtins, NarrowFloatsRoundToNearestEven) {
  expect_rounding<Float16>(device(), DType::f16);
  expect_rounding<BFloat16>(device(), DType::bf16);
  expect_rounding<Float8E4M3>(device(), DType::f8e4m3);
  expect_rounding<Float8E5M2>(device(), DType::f8e5m2);
}

TEST_P(Builtins, AWideNumberRoundsOnceIntoANarrowFloat) {
  if (!device().supports(DType::f64)) GTEST_SKIP() << "no f64";
  const auto results = results_of<float>(device(),
                                         {.source = R"(
    kernel once(out f32 y[], inout f16 h[], inout bf16 b[], inout f8e4m3 q[], f64 tiny, i32 one) {
      h[0] = 1 + 0x1p-11 + tiny, q[0] = -1.0625 - tiny, b[0] = 0x1010000 + one, b[1] = -(0x101l << 40) - one;
      y[0] = h[0], y[1] = q[0], y[2] = b[0], y[3] = b[1];
    })",
                                          .workgroup_size = {1}},
                                         4, Groups{1}, Tensor::empty({1}, DType::f16, device()),
                                         Tensor::empty({2}, DType::bf16, device()),
                                         Tensor::empty({1}, DType::f8e4m3, device()), 0x1p-40, 1);
  EXPECT_THAT(results, ElementsAre(1 + 0x1p-10, -1.125, 0x1020000, -0x102p40));
}

TEST_P(Builtins, NarrowIntegersWrapAndWiden) {
  const auto results_for = [&](DType dtype) {
    const Tensor y = Tensor::empty({4}, DType::i64, device());
    Kernel({.source = R"(
      kernel wrap(out i64 y[], inout T x[], i32 n) {
        x[1] = n, x[2] = -n;
        y[0] = x[1], y[1] = x[2], y[2] = lowest(T), y[3] = highest(T);
      })",
            .workgroup_size = {1}},
           device(), dtype)
        .launch(Groups{1}, y, Tensor::empty({3}, dtype, device()), 0x18081);
    return y.to_vector<std::int64_t>();
  };
  EXPECT_THAT(results_for(DType::i8), ElementsAre(-127, 127, -128, 127));
  EXPECT_THAT(results_for(DType::u8), ElementsAre(129, 127, 0, 255));
  EXPECT_THAT(results_for(DType::i16), ElementsAre(-32639, 32639, -32768, 32767));
  EXPECT_THAT(results_for(DType::u16), ElementsAre(32897, 32639, 0, 65535));
}

TEST_P(Builtins, ABufferOfU64TakesEitherSign) {
  const Kernel halve({.source = "kernel halve(inout u64 x[]) { x[0] /= 2; }", .workgroup_size = {1}},
                     device());
  const Tensor own = Tensor::from(std::vector{UINT64_MAX}, device());
  const Tensor other = Tensor::from(std::vector<std::int64_t>{-1}, device());
  halve.launch(Groups{1}, own);
  halve.launch(Groups{1}, other);
  EXPECT_EQ(own.item<std::uint64_t>(), INT64_MAX);
  EXPECT_EQ(other.item<std::int64_t>(), INT64_MAX);
}

TEST_P(Builtins, AnyByteButZeroIsTrue) {
  const std::array<std::uint8_t, 4> bytes{0, 2, 128, 255};
  const auto results =
      results_of<int>(device(),
                      {.source = R"(
    kernel truth(out i32 y[], in bool x[]) {
      bool pack[4];
      load_pack(x, 0, pack);
      y[local_index()] = x[local_index()] + 10 * pack[local_index()];
    })",
                       .workgroup_size = {4}},
                      4, Groups{1}, Tensor::from_host(bytes.data(), {4}, DType::boolean, device()));
  EXPECT_THAT(results, ElementsAre(0, 11, 11, 11));
}

TEST_P(Builtins, FailReachesTheNextRead) {
  const KernelSource source{
      .source =
          "kernel report(out i32 y[], i64 bad) { if (global_id(0) == 300) fail(INDEX_OUT_OF_RANGE, bad); }"};
  EXPECT_ERROR(index_out_of_range, "-5000000000",
               results_of<int>(device(), source, 1, Groups{2}, -5000000000LL));
  EXPECT_THAT(results_of<int>(device(), source, 1, Groups{1}, 0), ElementsAre(0));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Builtins);

}  // namespace
}  // namespace kernelry
