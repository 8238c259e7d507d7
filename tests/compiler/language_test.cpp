#include <numbers>

#include <kernelry/compiler.hpp>

#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Dialect = DeviceTest;

int collatz_steps(int n) {
  int steps = 0;
  for (; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return steps;
}

TEST_P(Dialect, ThreadsTakeTheirOwnPaths) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    i32 steps(i32 n) {
      for (i32 count = 0;; ++count) {
        if (n == 1) return count;
        if (n & 1) { n = 3 * n + 1; continue; }
        n /= 2;
      }
      return -1;
    }
    kernel paths(out i32 y[], i32 n) {
      i32 i = global_id(0);
      if (i >= n) return;
      i32 odd = 0, k = 0;
      do {
        if (k >= i) break;
        else if (k % 2 == 0) continue;
        while (true) { odd++; break; }
      } while (advance(k));
      y[i] = steps(i + 1) * 1000 + odd;
    }
    bool advance(inout i32 k) { k += 1; return true; })",
                                        .workgroup_size = {24}},
                                       48, Groups{2}, 41);
  for (int i = 0; i < 48; ++i) EXPECT_EQ(results[i], i < 41 ? collatz_steps(i + 1) * 1000 + i / 2 : 0) << i;
}

TEST_P(Dialect, KeepsCsArithmetic) {
  const auto results = results_of<std::int64_t>(device(),
                                                {.source = R"(
    kernel arithmetic(out i64 y[], i32 n, u32 u, i64 big, f32 x) {
      y[0] = n % 3;
      y[1] = n / 2;
      y[2] = n >> 1;
      y[3] = u + 2;
      y[4] = n < u;
      y[5] = big * n % 1000;
      y[6] = (i32)x + f32(n);
      y[7] = bit_cast(u32, x);
      y[8] = mul_hi(u, u);
      y[9] = mul_hi(u64(big), u64(big) << 20);
      y[10] = count_leading_zeros(u64(big)) + count_leading_zeros(u + 1);
      y[11] = max(n, -3) + abs(n) + clamp(n, 0, 5) + !n + (n && x);
      y[12] = x * 0.1 == x * 0.1f;
      y[13] = x + 1e9 - 1e9;
      y[14] = lowest(i32) + i64(highest(u32)) + (1 << 40);
    })",
                                                 .workgroup_size = {1}},
                                                15, Groups{1}, -7, 0xffffffffU, std::int64_t{1} << 40, -2.5F);
  EXPECT_THAT(results, ElementsAre(-1, -3, -4, 1, 1, -432, -9, 0xc0200000, 0xfffffffe, 1LL << 36, 55, 5, 1, 0,
                                   (1LL << 40) + 0x7fffffff));
}

TEST_P(Dialect, LiteralsTakeTheirContextsType) {
  if (!device().supports(DType::f64)) GTEST_SKIP() << "no f64";
  const auto results = results_of<double>(device(),
                                          {.source = R"(
    kernel literals(out f64 y[], f64 one, i32 n) {
      y[0] = one * 0.1;
      y[1] = n * 0.1;
      y[2] = n > 0 ? 0.1 : 0.2;
      y[3] = max(one - 1, 0.1);
      y[4] = f32(one) * 0.1;
    })",
                                           .workgroup_size = {1}},
                                          5, Groups{1}, 1.0, 1);
  EXPECT_THAT(results, ElementsAre(0.1, 0.1, 0.1, 0.1, 0.1F));
}

TEST_P(Dialect, AnIntegerLiteralIsAsWideAsItMustBe) {
  const auto results = results_of<std::int64_t>(device(),
                                                {.source = R"(
    kernel literals(out i64 y[], i64 a, i32 n, i32 v) {
      auto by_count = 1 << a, narrow = 1 << v;
      y[0] = by_count, y[1] = 1 << n, y[2] = a | (3 << n) - 1, y[3] = (1 << a) > 256, y[4] = 0.5 * (1 << a);
      y[5] = sizeof(narrow), y[6] = -8 >> v;
      y[7] = (v * 0x9E3779B9) >> 28, y[8] = (v * 2654435769) >> 28, y[9] = (v | ~0xF0000000) >> 4;
      y[10] = -v ^ 0xFFFFFFFF, y[11] = -a & 0xFFFFFFFF, y[12] = -a & ~0xF0000000;
      y[13] = u64((1 << (n + 23)) >> 60);
      y[14] = u64(a) + ((1 << v) - 16) / 2, y[15] = u64(~(1 << v) >> 1);
      y[16] = (v > 0 ? 1 : 2) << a, y[17] = sizeof(v > 0 ? 1 : 2);
    })",
                                                 .workgroup_size = {1}},
                                                18, Groups{1}, 40, 40, 2);
  EXPECT_THAT(results, ElementsAre(1LL << 40, 1LL << 40, (3LL << 40) - 1, 1, 1LL << 39, 4, -2, 3, 19,
                                   0xffffff, 1, 0xffffffd8, -40 & ~0xF0000000LL, 8, 34, -3, 1LL << 40, 4));
}

TEST_P(Dialect, MathOnIntegersIsExactWhereTheContextIsAnInteger) {
  constexpr std::int64_t odd = (1LL << 53) + 1;
  const auto results = results_of<std::int64_t>(device(),
                                                {.source = R"(
    kernel whole(out i64 y[], i64 a, i32 n, u64 u) {
      y[0] = fmax(a, 0), y[1] = fmin(-a, 0.0), y[2] = fabs(-a) + 2, y[3] = floor(n), y[4] = fmax(n, 1u);
      y[5] = u64(fmax(u, 1)), y[6] = fmax(n % 4, 0) / 2 * 4, y[7] = -fmax(n, 9007199254740993);
      y[8] = n > 0 ? fmax(a, 0) : fmin(a, 0);
      y[9] = i32(fmax(n, 0.5)), y[10] = fmin(fmax(a, -0.5), 1e18), y[11] = fmax(-n, 2.5) + 0.75;
      y[12] = fmax(a, 0) > a - 1, y[13] = fmin(n, a) == n - 1;
    })",
                                                 .workgroup_size = {1}},
                                                14, Groups{1}, odd, 16777217, UINT64_MAX);
  EXPECT_THAT(results,
              ElementsAre(odd, -odd, odd + 2, 16777217, 16777217, -1, 2, -odd, odd, 16777217, odd, 3, 1, 0));
}

TEST_P(Dialect, MathOnLiteralsAndIntegersTakesItsContextsType) {
  if (!device().supports(DType::f64)) GTEST_SKIP() << "no f64";
  const Tensor y = Tensor::empty({7}, DType::f64, device());
  Kernel({.source = R"(
    const f64 larger = max(0.1, 0.01) * 2;
    kernel open(out f64 y[], i64 a) {
      y[0] = fmax(a, 0.5), y[1] = i64(fmax(a, 0.5)), y[2] = larger, y[3] = sqrt(2.0), y[4] = f32(1) * fabs(0.1);
      auto picked = fmax(a, 1);
      y[5] = picked, y[6] = fmax(a, 0.5) > a - 1;
    })",
          .workgroup_size = {1}},
         device(), DType::f32)
      .launch(Groups{1}, y, 16777217);
  EXPECT_THAT(y.to_vector<double>(), ElementsAre(16777217, 16777217, 0.2,
                                                 testing::DoubleEq(std::numbers::sqrt2), 0.1F, 16777217, 1));
}

TEST_P(Dialect, OperandsGoFromLeftToRight) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    struct Pair { i32 first, second; };
    i32 next(inout i32 state) { state += 1; return state; }
    i32 digits(i32 a, i32 b, i32 c) { return a * 100 + b * 10 + c; }
    kernel order(inout i32 y[]) {
      i32 s = y[0], items[4];
      y[0] = next(s) + 10 * next(s);
      y[1] = digits(s, next(s), s);
      y[2] = Pair(next(s), next(s)).first;
      s = 2;
      y[next(s)] = s;
      y[s + 1] = y[s] + atomic_add(y[s], 5) + y[s];
      s = 0, items[s] = next(s), s += next(s);
      y[5] = items[1] * 10 + s;
      for (s = 0; s < 10 - next(s); s += next(s)) y[6] += 1;
    })",
                                        .workgroup_size = {1}},
                                       7, Groups{1});
  EXPECT_THAT(results, ElementsAre(21, 233, 4, 7, 11, 14, 2));
}

TEST_P(Dialect, OverlappingArgumentsAreCopiedInAndBack) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    i32 add(inout i32 a, inout i32 b) { a += 1, b += 10; return a; }
    kernel overlap(inout i32 y[]) {
      i32 v, items[2];
      y[0] = add(v, v), y[1] = v;
      add(items[y[0]], items[1]);
      add(items[y[0]], items[0]);
      y[2] = items[0], y[3] = items[1];
    })",
                                        .workgroup_size = {1}},
                                       4, Groups{1});
  EXPECT_THAT(results, ElementsAre(1, 10, 10, 11));
}

TEST_P(Dialect, AggregatesAreValues) {
  struct Settings {
    bool flip;
    std::int64_t sizes[2];
    float scale;
  };
  const auto results = results_of<float>(device(),
                                         {.source = R"(
    struct Settings { bool flip; index_t sizes[2]; f32 scale; };
    typedef struct { f32 first, second; } Pair;
    const f32 primes[] = {2, 3, 5, 7};
    void swap(inout Pair p) { p = Pair(p.second, p.first); }
    f32 total(f32 values[]) { values[0] += values[length(values) - 1]; return values[0]; }
    auto twice(auto apply, auto value) { return apply(apply(value)); }
    f32 halve(f32 half) { return half / 2; }
    f32 first_of(in f32 input[]) { return input[0]; }
    kernel aggregates(out f32 out[], Settings local, in f32 sample[]) {
      index_t filter = local_id(0);
      Pair pairs[2] = {{1, 2}, {3}};
      if (local.flip) swap(pairs[filter]);
      f32 grid[2][3];
      grid[filter][local.sizes[filter]] = primes[filter + 2];
      c32 z = c32(1, 2) * c32(3, filter) / c32(0, 1) + 1;
      f32 results[8] = {pairs[0].first, pairs[1].first, total(grid[0]), grid[0][0], grid[1][1],
                        twice(halve, local.scale) + first_of(sample), z.re, conj(z).im};
      store_pack(out, filter * 8, results);
    })",
                                          .workgroup_size = {2}},
                                         16, Groups{1}, Settings{true, {2, 1}, 10},
                                         Tensor::from(std::vector{100.F}, device()));
  EXPECT_THAT(results, ElementsAre(2, 3, 5, 0, 0, 102.5, 7, 3, 1, 0, 0, 0, 7, 102.5, 8, 1));
}

TEST_P(Dialect, ASideMayChangeItsTest) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    i32 take(inout bool more) { more = false; return 7; }
    kernel sides(inout i32 y[]) {
      bool more = y[0] == 0, again = more;
      y[0] = more ? take(more) : 3;
      y[1] = again && take(again) == 7;
    })",
                                        .workgroup_size = {1}},
                                       2, Groups{1});
  EXPECT_THAT(results, ElementsAre(7, 1));
}

TEST_P(Dialect, ALiteralChoosesTheNarrowerOverload) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel overloads(out i32 y[]) {
      y[0] = count_leading_zeros(GROUP_SIZE);
      y[1] = mul_hi(0x10000, 0x30000);
      y[2] = count_leading_zeros(1 << 40);
    })",
                                        .workgroup_size = {1}},
                                       3, Groups{1});
  EXPECT_THAT(results, ElementsAre(31, 3, 23));
}

TEST_P(Dialect, IdsHaveThreeAxes) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel ids(out i32 y[]) {
      index_t width = group_count(0) * local_size(0), height = group_count(1) * local_size(1);
      index_t i = (global_id(2) * height + global_id(1)) * width + global_id(0);
      if (local_index() == (local_id(2) * 3 + local_id(1)) * 4 + local_id(0) && group_count(2) == 2) y[i] = i;
    })",
                                        .workgroup_size = {4, 3, 2}},
                                       288, Groups{2, 3, 2});
  EXPECT_EQ(results, counting<int>(288));
}

TEST_P(Dialect, AKernelMayHaveANameThatATargetKeeps) {
  for (const std::string name : {"_", "main"}) {
    const KernelSource source{.source = "kernel " + name + "(out i32 y[]) { y[0] = 7; }",
                              .workgroup_size = {1}};
    EXPECT_EQ(results_of<int>(device(), source, 1, Groups{1}), std::vector{7}) << name;
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(Dialect);

TEST(Check, PassesAnAggregateInsideAnyPrimitive) {
  const KernelSource source{.source = R"(
    struct Pair { i32 first, second; };
    const i32 places[] = {2, 1, 0};
    const f64 weights[] = {1, 2};
    kernel tables(inout i64 y[], i32 i) {
      y[places[i]] = places[i] % 2 + bit_cast(i64, weights[i]);
      y[3] = Pair(atomic_add(y[places[i]], 1), 2).first % 3;
    })"};
  for (const CheckResult& result : check(source))
    EXPECT_NE(result.outcome, CheckResult::Outcome::failed) << result.message;
}

}  // namespace
}  // namespace kernelry
