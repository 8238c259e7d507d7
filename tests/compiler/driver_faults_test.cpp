// Forms that some driver or compiler gets wrong when they are printed plainly.
#include <cmath>

#include <kernelry/compiler.hpp>

#include "compiler/kernels.hpp"
#include "core/format.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

class DriverFaults : public DeviceTest {
protected:
  /// What the statements leave in `result`, for each of the inputs as `x`.
  template <class Result, class Input>
  std::vector<Result> mapped(const std::string& statements, const std::vector<Input>& inputs) const {
    const std::string source = formatted(
        "kernel k(out T y[], in {} xs[]) {{ auto x = xs[local_index()]; T result;\n{}\n"
        "y[local_index()] = result; }}",
        dtype_of<Input>(), statements);
    return results_of<Result>(device(), {.source = source, .workgroup_size = {std::ssize(inputs)}},
                              inputs.size(), Groups{1}, Tensor::from(inputs, device()));
  }
};

TEST_P(DriverFaults, AWidenedIntegerKeepsItsSign) {
  const std::vector inputs{-1, 0, 7, INT32_MIN};
  EXPECT_THAT(mapped<int>("i64 j = x; result = j >= 0;", inputs), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(mapped<int>("i64 j = x; result = j < -3;", inputs), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(mapped<int>("result = clamp(i64(x), 0, 5);", inputs), ElementsAre(0, 0, 5, 0));
  EXPECT_THAT(mapped<std::int64_t>("result = u64(x) << 31;", inputs),
              ElementsAre(-(1LL << 31), 0, 7LL << 31, -(1LL << 62)));
}

TEST_P(DriverFaults, OnlyANarrowIntegersOwnBitsAreCounted) {
  const std::string count = "result = popcount(u32(x));";
  EXPECT_THAT(mapped<int>(count, std::vector<std::uint8_t>{0, 0x80, 0xff}), ElementsAre(0, 1, 8));
  EXPECT_THAT(mapped<int>(count, std::vector<std::uint16_t>{1, 0x8001, 0xffff}), ElementsAre(1, 2, 16));
  EXPECT_THAT(mapped<int>(count, std::vector{-1, INT32_MIN, INT32_MAX}), ElementsAre(32, 1, 31));
}

TEST_P(DriverFaults, ATruthKeepsNoValueThroughABitCast) {
  using Wide = std::uint64_t;
  const auto widened = [&](std::string_view bits) {
    return mapped<Wide>(
        formatted("result = {}; for (i32 i = 9; i < x; ++i) result = result * result + 3;", bits),
        std::vector{0, 7});
  };
  EXPECT_THAT(widened("bit_cast(u32, f32(x != 0))"), ElementsAre(0, 0x3f800000));
  EXPECT_THAT(widened("u32(bit_cast(u64, f64(x != 0)))"), ElementsAre(0, 0));
  EXPECT_THAT(widened("u32(bit_cast(f32, u32(x != 0)))"), ElementsAre(0, 0));
  EXPECT_THAT(widened("bit_cast(u16, f16(x != 0))"), ElementsAre(0, 0x3c00));
}

TEST_P(DriverFaults, TheHalvesOfAU64StayTogether) {
  using Wide = std::uint64_t;
  EXPECT_THAT(mapped<Wide>("result = u32(u64(x));", std::vector{0x1.0002p40F, 7.5F}),
              ElementsAre(1 << 25, 7));
  EXPECT_THAT(
      mapped<int>("result = i64(i32(x + x)) > 0;", std::vector<Wide>{0, 1, 1U << 30, 1U << 31, 0x180000001}),
      ElementsAre(0, 1, 0, 0, 1));
  const std::vector<Wide> inputs{0, 5, Wide{1} << 32};
  for (const char* excess :
       {"result = max(x, 1) - 1;", "result = x >= 1 ? x - 1 : 0;", "result = -(min(x, 1) - x);"})
    EXPECT_THAT(mapped<Wide>(excess, inputs), ElementsAre(0, 4, UINT32_MAX)) << excess;
}

TEST_P(DriverFaults, ALoopLeavesTheValuesOfEachThreadsLastPass) {
  for (const char* loop : {"do { result = x * 3; x += 2; } while (x < 9);",
                           "while (true) { result = x * 3; x += 2; if (x >= 9) break; }",
                           "for (;; x += 2) { result = xs[x] * 3; if (x >= 7) break; }"}) {
    EXPECT_THAT(mapped<int>(loop, counting<int>(9)), ElementsAre(24, 21, 24, 21, 24, 21, 24, 21, 24)) << loop;
  }
}

TEST_P(DriverFaults, AConstantZeroIsAnOperandLikeAnyOther) {
  const std::vector<float> inputs{NAN, INFINITY, -2, -0.F};
  const auto is_zero = [](bool sign) {
    return testing::Truly([=](float value) { return value == 0 && std::signbit(value) == sign; });
  };
  for (const char* product : {"result = x * 0.0;", "f32 zero; result = fma(zero, x, -0.0);"})
    EXPECT_THAT(mapped<float>(product, inputs), ElementsAre(IsNan(), IsNan(), is_zero(true), is_zero(true)));
  EXPECT_THAT(mapped<float>("result = 0.0 / x;", inputs),
              ElementsAre(IsNan(), is_zero(false), is_zero(true), IsNan()));
  EXPECT_THAT(mapped<float>("result = x / 0.0;", inputs), ElementsAre(IsNan(), INFINITY, -INFINITY, IsNan()));
  EXPECT_THAT(mapped<float>("result = x + 0.0;", inputs), ElementsAre(IsNan(), INFINITY, -2, is_zero(false)));
}

TEST_P(DriverFaults, AnEndlessLoopThatTheDriverEndsIsReported) {
  if (device().properties().loop_limit == 0) GTEST_SKIP() << "the loop would not end";
  for (const char* loop : {"while (true) y[0] += 1;", "for (u32 i = x; i >= 0; --i) y[0] += 1;"})
    EXPECT_ERROR(launch_failed, "65535", mapped<int>(loop, std::vector{1})) << loop;
}

TEST_P(DriverFaults, APartSubgroupLeavesALoopWithTheOthers) {
  const char* const loop = R"(
    shared i32 total;
    for (i32 i = xs[0]; i < 3; ++i) barrier();
    barrier();
    if (local_index() == 0) total = 0;
    barrier();
    atomic_add(total, 1);
    barrier();
    result = total;)";
  EXPECT_THAT(mapped<int>(loop, std::vector(12, 2)), testing::Each(12));
}

TEST_P(DriverFaults, AnAtomicTakesTheBitsOfAComputedFloat) {
  EXPECT_THAT(mapped<int>("atomic_max(y[local_index()], bit_cast(i32, f32(x))); result = y[local_index()];",
                          std::vector{1, -1}),
              ElementsAre(0x3f800000, 0));
  EXPECT_THAT(
      mapped<float>("atomic_cas(y[local_index()], x, 5); result = y[local_index()];", std::vector{0, 1}),
      ElementsAre(5, 0));
}

TEST_P(DriverFaults, ThreadsKeepTheirOwnWaysAroundAConditionalBarrier) {
  EXPECT_THAT(mapped<int>(R"(
    const i32 n = xs[3];
    if (n & 1) {
      if (x > 2) result = y[x] + 10;
      barrier();
      if (n & 1) { if (x & 1) y[x] = 7; }
    }
    if (x & 1) y[x] += 1;
    if (x > 2) result += y[x];)",
                          counting<int>(6)),
              ElementsAre(0, 0, 0, 18, 10, 18));
  EXPECT_THAT(mapped<int>(R"(
    if (xs[3] > 5) {
      barrier();
      if (x > 2) y[x] = 7;
    } else {
      barrier();
      if (x & 1) y[x] += 1;
    }
    if (x & 1) y[x] += 2;
    if (group_id(0) == 0) barrier();
    result = y[x];)",
                          counting<int>(4)),
              ElementsAre(0, 3, 0, 3));
}

TEST_P(DriverFaults, AValueThatHalfATestDecidesSurvivesABarrier) {
  for (const char* test : {"n > 9 || xs[x] & 1", "!(n < 9 && xs[x] % 2 == 0)"}) {
    const std::string choose =
        formatted("i32 n = group_count(0), v = {} ? ~n : n; y[x] = v; barrier(); result = v;", test);
    EXPECT_THAT(mapped<int>(choose, counting<int>(4)), ElementsAre(1, -2, 1, -2)) << test;
  }
}

TEST_P(DriverFaults, NoIntegerDivisionTraps) {
  EXPECT_THAT(mapped<int>("result = lowest(i32) / x + lowest(i32) % x;", std::vector{-1, 2}),
              ElementsAre(INT32_MIN, INT32_MIN / 2));
  EXPECT_THAT(mapped<std::int64_t>("result = x / -1 + x % -1;", std::vector{INT64_MIN, INT64_MAX}),
              ElementsAre(INT64_MIN, -INT64_MAX));
  const std::string by_zero =
      "result = 7 / x + 7 % x + 7u / x + 7u % x + 7l / x + 7l % x + 7ul / x + 7ul % x;";
  if (device().backend() == Backend::cpu) {
    EXPECT_ERROR(launch_failed, "divided by zero", mapped<int>(by_zero, std::vector{0, 2}));
  } else {
    EXPECT_THAT(mapped<int>(by_zero, std::vector{0, 2}), ElementsAre(testing::_, 16));
  }
}

TEST_P(DriverFaults, AnyNormalDivisorServes) {
  using testing::FloatEq;
  EXPECT_THAT(mapped<float>("result = 3e38 / x;", std::vector{1.5e38F, -3e38F, INFINITY}),
              ElementsAre(FloatEq(2), FloatEq(-1), 0));
  EXPECT_THAT(mapped<float>("result = x / 2e38;", std::vector{1e38F}), ElementsAre(FloatEq(0.5)));
}

TEST_P(DriverFaults, AComplexQuotientMayHaveAnyMagnitude) {
  using Complex = std::complex<float>;
  const auto is_near = [](Complex right) {
    return testing::Truly([=](Complex value) { return std::abs(value - right) <= 1e-6F * std::abs(right); });
  };
  const std::vector<Complex> inputs{
      {1.7e38F, 1.7e38F}, {3.4e38F, -3.4e38F}, {2e-38F, 3e-38F}, {1e-30F, 3e38F}};
  EXPECT_THAT(mapped<Complex>("result = x / x;", inputs), testing::Each(is_near(1)));
  EXPECT_THAT(mapped<Complex>("result = c32(3e38, 3e38) / x;",
                              std::vector<Complex>{{1, 1}, {0, 2e38F}, {INFINITY, 0}}),
              ElementsAre(is_near(3e38F), is_near({1.5, -1.5}), Complex()));
  EXPECT_THAT(mapped<Complex>("result = c32(1, -1) / x;", std::vector<Complex>{0}),
              ElementsAre(Complex(INFINITY, -INFINITY)));
  EXPECT_THAT(mapped<float>("result = abs(x);", std::vector<Complex>{{1.8e38F, 2.4e38F}, {3e-38F, 4e-38F}}),
              ElementsAre(testing::FloatEq(3e38F), testing::FloatEq(5e-38F)));
}

TEST_P(DriverFaults, AChoiceOfStructsMayBeAnItem) {
  EXPECT_THAT(mapped<float>("c32 t[2] = {x.re > 0 ? c32(x.im, 0) : x, x}; result = t[local_index() / 2].re;",
                            std::vector<std::complex<float>>{{1, 2}, {-3, 4}, {5, 6}}),
              ElementsAre(2, -3, 5));
}

TEST_P(DriverFaults, ARoundedZeroHasItsSign) {
  EXPECT_THAT(mapped<int>("result = signbit(f32(i32(x))) + signbit(f32(u32(x)));", std::vector{-0.5F}),
              ElementsAre(0));
  EXPECT_THAT(mapped<int>("result = signbit(rint(0.25f)) + 2 * signbit(rint(-0.25f));", std::vector{0}),
              ElementsAre(2));
}

TEST_P(DriverFaults, AnyConstantCanBeRounded) {
  for (const char* round : {"floor", "ceil", "trunc", "rint"}) {
    const std::string statement =
        formatted("result = x == 0 ? {0}(NAN) : x == 1 ? {0}(INFINITY) : {0}(1e19);", round);
    EXPECT_THAT(mapped<float>(statement, counting<int>(3)), ElementsAre(IsNan(), INFINITY, 1e19F)) << round;
  }
}

TEST_P(DriverFaults, AShortTableIsIndexedAtRunTime) {
  EXPECT_THAT(
      mapped<int>("const i32 t[] = {2, 3, 5, 7, 11, 13}; c32 z[3] = {1, 2, 3}; result = t[x] * z[x % 3].re;",
                  std::vector{5, 0, 4}),
      ElementsAre(39, 2, 22));
}

TEST_P(DriverFaults, AShortTableLeavesArraysAlone) {
  EXPECT_THAT(mapped<int>("const i32 t[] = {0, 1, 2, 3}; i32 p[4]; load_pack(xs, 0, p);"
                          "result = p[x % 4]; p[x % 3] = t[x % 4]; result = result * 100 + p[t[x % 2]];",
                          std::vector{5, 6, 7, 8}),
              ElementsAre(606, 702, 803, 505));
}

TEST_P(DriverFaults, AConstantNanDiffersFromItself) {
  EXPECT_THAT(mapped<int>("c32 a = -c32(x, NAN), b = c32(1, INFINITY) * 0; result = (a == a) + 2 * (b == b);",
                          std::vector{1.F}),
              ElementsAre(0));
}

/// It takes NVIDIA's Vulkan compiler down a path with faults of its own.
constexpr std::string_view long_division =
    "if (1 <= (i64(local_index()) >> 1) % (i64(local_index()) | 1)) {}";

TEST_P(DriverFaults, ANarrowedIntegerKeepsItsLowBit) {
  EXPECT_THAT(mapped<int>(formatted("{} result = (u32(local_index() != 0) - u32(x)) % 2;", long_division),
                          std::vector<std::uint64_t>{1, 1, 2, 1ULL << 32}),
              ElementsAre(1, 0, 1, 1));
}

TEST_P(DriverFaults, AStoredHalfIsReadBackRounded) {
  const std::string source = formatted(
      "kernel k(out f32 y[], inout f16 h[], f32 x) {{ {} h[local_index()] = x; y[local_index()] = "
      "h[local_index()]; }}",
      long_division);
  EXPECT_THAT(results_of<float>(device(), {.source = source, .workgroup_size = {2}}, 2, Groups{1},
                                Tensor::empty({2}, DType::f16, device()), 2049.F),
              ElementsAre(2048, 2048));
}

std::string squares() {
  return joined(counting<int>(1024), ", ", [](int i) { return formatted("{{{}, {}.5}}", i * i, i); });
}

std::string table_kernel() {
  return formatted(R"(
    struct Row {{ i32 square; f32 half; }};
    const Row rows[] = {{{}}};
    const Row nearly_empty[1024] = {{{{1, 0.25}}}};
    f32 half_in(in Row table[], i32 i) {{ return table[i].half; }}
    f32 half_of(in Row table[], i32 i) {{ return half_in(table, i); }}
    kernel look_up(out f32 y[]) {{
      const Row row = rows[global_id(0)];
      y[global_id(0)] = row.square + half_of(rows, 1023 - global_id(0)) + half_of(nearly_empty, global_id(0));
    }})",
                   squares());
}

TEST_P(DriverFaults, ALongTableIsIndexedAtRunTime) {
  const auto results = results_of<float>(device(), {.source = table_kernel()}, 1024, Groups{4});
  for (int i = 0; i < 1024; ++i) ASSERT_EQ(results[i], i * i + 1023.5 - i + (i == 0 ? 0.25 : 0)) << i;
}

KERNELRY_TEST_ON_EVERY_DEVICE(DriverFaults);

TEST(LongTable, IsDataOnEveryTarget) {
  for (const Language language : {Language::cuda, Language::opencl, Language::glsl})
    EXPECT_THAT(emit({.source = table_kernel()}, language), testing::Not(HasSubstr(".items[")));
}

TEST(Nvrtc, CompilesAChoiceOfStructsAndAnF64AtomicForItsOldestDevice) {
  const KernelSource source{.source = R"(
    kernel k(inout f64 y[], c32 z, i32 i) {
      c32 t[2] = {z.re > 0 ? c32(z.im, 0) : z, z};
      atomic_add(y[0], t[i].re);
    })"};
  if (check(source, {.targets = {Language::cuda}}).back().outcome == CheckResult::Outcome::skipped)
    GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_THAT(emit(source, Language::ptx), HasSubstr("atom."));
}

bool has_coherent_access(const std::string& body) {
  const std::string text = emit({.source = "void put(out f32 to[]) { to[local_index()] = 1; }"
                                           "kernel k(in f32 x[], inout f32 y[], out i32 z[], i32 n) {" +
                                           body + "}"},
                                Language::glsl);
  return text.find("_coherent_") != std::string::npos;
}

TEST(VulkanBarrier, MakesCoherentOnlyTheBuffersThatCrossIt) {
  for (const char* crosses :
       {"y[local_index()] = 1; barrier(); z[0] = y[0];", "put(y); barrier(); y[0] = 2;",
        "atomic_add(z[0], 1); barrier(); y[0] = z[0];", "put(y); barrier(); z[0] = x[0];",
        "for (i32 i = 0; i < n; ++i) { f32 v = y[i]; barrier(); y[i + 1] = v; }"}) {
    EXPECT_TRUE(has_coherent_access(crosses)) << crosses;
  }
  for (const char* stays : {"f32 v = y[0] + x[0]; barrier(); y[1] = v;", "z[0] = 1; barrier(); y[0] = x[0];",
                            "for (i32 i = 0; i < n; ++i) y[i] = group_sum(y[i + 1]) + group_scan(x[i]);"}) {
    EXPECT_FALSE(has_coherent_access(stays)) << stays;
  }
}

}  // namespace
}  // namespace kernelry
