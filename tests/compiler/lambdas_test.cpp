// Lambdas, constexpr loops, and the built-ins that walk a struct's members and a kernel's buffers.
#include "compiler/kernels.hpp"
#include "core/format.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Lambdas = DeviceTest;

std::vector<int> run(Device device, const std::string& source, std::size_t count) {
  return one_thread<int>(device, source, count, 3);
}

TEST_P(Lambdas, SeeTheVariableThatAHelperWrites) {
  EXPECT_THAT(run(device(), R"(
    struct Element { i32 x, y; };
    struct Row { Element items[4]; i32 visits; };
    void each(inout Row row, auto f) {
    #pragma unroll
      for (i32 i = 0; i < 4; ++i) { row.visits++; f(row.items[i]); }
    }
    void twice(inout Row row, auto f) { each(row, f); each(row, [&](inout Element e) { return f(e); }); }
    i32 seen_in_copy(Row row, auto f) { f(); return row.visits; }
    kernel k(out i32 y[], i32 n) {
      Row row;
      i32 total = 0;
      each(row, [&](inout Element e) { e.x = n + row.visits; e.y = row.items[0].x; total += e.x; });
      y[0] = total, y[1] = row.items[0].y, y[2] = row.items[3].x;
      const auto count = [&](inout auto e) { total += 1; e.x += 1; };
      twice(row, count);
      y[3] = total, y[4] = row.items[3].x;
      y[5] = seen_in_copy(row, [&] { row.visits = 100; });
      y[6] = row.visits;
    })",
                  7),
              ElementsAre(22, 4, 7, 30, 9, 12, 100));
}

TEST_P(Lambdas, RunInOrderAndOnlyWhereTheyAreReached) {
  EXPECT_THAT(run(device(), R"(
    kernel k(out i32 y[], i32 n) {
      i32 a = n, items[4];
      auto next = [&] { a += 1; return a; };
      auto add = [](i32 p, i32 q) -> i64 { return p * 10 + q; };
      y[0] = a * 100 + next() * 10 + a;
      y[1] = add(a, next()) + add(add(1, 2), add(0, 1));
      y[2] = n > 5 && next() > 0 ? next() : a;
      y[next() - 3] = a;
      a += next();
      y[4] = a;
      a = 0;
      for (; next() < 9; next()) { if (a == 3) continue; y[5] += a; }
      do { if (a == 10) continue; y[6] += 1; } while (next() < 12);
      a = 1;
      [&](out i32 item) { a = 2; item = 7; }(items[a]);
      { auto outer = [&] { return a; }; i32 a = 50; y[7] = outer() + a + items[1]; }
    })",
                  8),
              ElementsAre(344, 166, 5, 5, 14, 13, 2, 59));
}

TEST_P(Lambdas, ReturnEarlyAndReduce) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel k(out i32 y[], i32 n) {
      shared i32 squares[32];
      const i32 me = local_index();
      squares[me] = me * me;
      barrier();
      auto find = [&](in auto table[], auto is_wanted) {
        if (me == 0) return -2;
        for (i32 i = 0; i < 4; ++i) {
          for (i32 j = 0; j < 4; ++j) if (is_wanted(table[4 * i + j])) return 4 * i + j;
        }
        return -1;
      };
      y[me] = find(squares, [&](i32 square) { return square >= 10 * me; });
      y[32] = group_reduce(me + 1, [&](i32 a, i32 b) { return (a + b) % (n + 97); });
    })",
                                        .workgroup_size = {32}},
                                       33, Groups{1}, 3);
  for (int i = 0; i < 32; ++i)
    EXPECT_EQ(results[i], i == 0 ? -2 : i > 22 ? -1 : std::ceil(std::sqrt(10 * i))) << i;
  EXPECT_EQ(results[32], 28);
}

TEST_P(Lambdas, ConstexprLoopsWalkMembersAndBuffers) {
  const Tensor halves = Tensor::from(std::vector<float>{0.5F, 1.5F}, device());
  const Tensor counts = Tensor::from(std::vector<int>{7, 8}, device());
  EXPECT_THAT(results_of<float>(device(),
                                {.source = R"(
    struct Inputs { f32 a; i32 b; };
    void for_members(inout auto s, auto f) { for (constexpr i32 k = 0; k < member_count(s); ++k) f(member(s, k), k); }
    kernel k(out f32 y[], i32 at, in f32 a[], in i32 b[]) {
      Inputs inputs;
      for_members(inputs, [&](out auto value, constexpr i32 k) { value = kernel_buffer(k + 1)[at]; });
      auto results = kernel_buffer(0);
      results[0] = inputs.a + inputs.b;
      for (constexpr i32 k = 8; k > 0; k /= 2) { f32 items[k]; if constexpr (k != 2) y[1] += length(items); }
      for (constexpr i32 k = 0; k < 0; k++) [&] { undeclared; }();
      i32 member = member_count(Inputs), buffer_count = buffer_count();
      member(inputs, 1) = member + buffer_count;
      y[2] = inputs.b + is_same(kernel_buffer(2), i32);
    })",
                                 .workgroup_size = {1}},
                                3, Groups{1}, 1, halves, counts),
              ElementsAre(9.5F, 13, 6));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Lambdas);

TEST(LambdaFaults, NameTheirPlaceAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"auto f = [&] { return [&] {}; }; f();", "k.kr:2:23: error: expected a value, but found a lambda"},
      {"auto f = [] {}; f = f;", "k.kr:2:17: error: expected a value, but found a lambda"},
      {"struct S { i32 f; }; S s = {[] {}};", "expected i32, but found a lambda"},
      {"[] { y[0] = n; }();", "k.kr:2:13: error: a lambda that uses the variable 'n' must start with '[&]'"},
      {"[=] {}();", "it has no capture list"},
      {"auto f = [&] { f(); }; f();", "'f' is not declared"},
      {"auto f = [](auto g) { g(g); }; f(f);", "cannot recurse"},
      {"for (;;) [&] { break; }();", "outside any loop"},
      {"for (;;) for (constexpr i32 i = 0; i < 2; ++i) break;", "a constexpr loop has no 'break'"},
      {"for (constexpr i32 i = 0; i < n; ++i) {}", "the condition of a constexpr loop must be a constant"},
      {"for (constexpr i32 i = 0; i < 2; ++n) {}", "must be one assignment to 'i'"},
      {"for (constexpr i32 i = 0; i < 1025; ++i) {}", "more than 1024 iterations"},
      {"y[0] = member(c32(1), 2);", "c32 has 2 members, so none is number 2"},
      {"y[0] = member_count(n);", "takes a struct"},
      {"kernel_buffer(0)[0] = 1;", "'x' is 'in'"},
      {"kernel_buffer(2)[0] = 1;", "the kernel has 2 buffers"},
  };
  for (const auto& each : cases)
    EXPECT_ERROR(compile_failed, each.second, check_body(each.first)) << each.first;
}

TEST(LambdaFaults, InliningHasLimits) {
  std::string exits;
  for (int i = 0; i < 200; ++i) exits += "if (n == " + std::to_string(i) + ") return;";
  check_body("[&] {" + exits + "y[0] = 1; }();");
  EXPECT_ERROR(compile_failed, "k.kr:2:1: error: more than 200 early exits",
               check_body("[&] {" + exits + exits + "}();"));

  std::string source = "kernel k(out f32 y[]) { auto f0 = [&] { y[0] += 1; };";
  for (int i = 0; i < 40; ++i) {
    source += formatted("auto f{1} = [&] {{ f{0}(); f{0}(); }};", i, i + 1);
  }
  EXPECT_ERROR(compile_failed, "with its lambdas inlined",
               dialect::translate({.source = source + "f40(); }"}, {}));
}

}  // namespace
}  // namespace kernelry
