// Generic structs, enums, narrow values and vectors, and the switch that reads an enum.
#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Values = DeviceTest;

TEST_P(Values, GenericStructsHaveAnInstanceForEachArgumentList) {
  EXPECT_THAT(one_thread<int>(device(), R"(
    template <typename V, i32 N> struct Stack { static_assert(N > 0); V items[N]; i32 size; };
    template <class A, class B> struct Pair { A first; B second; };
    void push(inout auto stack, auto item) { stack.items[stack.size] = item; stack.size++; }
    auto pair(auto a, auto b) { return Pair<typeof(a), typeof(b)>(a, b); }
    Pair<i32, Stack<f32, 2>> nested(i32 n) { return {n, {{0.5, 7.5}, 2}}; }
    kernel k(out i32 y[], i32 n) {
      Stack<Pair<i32, i64>, 1 + 2> stack;
      push(stack, pair(n, 1l << 40));
      y[0] = stack.items[0].first + (stack.items[0].second >> 38) + length(stack.items);
      y[1] = nested(n).second.items[1] * 2;
      y[2] = is_same(pair(n, n), Pair<i32, i32>) + 2 * is_same(Stack<i32, 1>, Stack<i32, 2>);
    })",
                              3, 3),
              ElementsAre(10, 15, 1));
}

int switched(int i) {
  int total = 0;
  for (int pass = 0; pass < 3; ++pass) {
    switch (i + pass) {
      case 0: total += 1; [[fallthrough]];
      default: total += 10; [[fallthrough]];
      case 1:
      case 2: total += 100; break;
      case 3: continue;
      case 5:
        if (pass == 1) break;
        if (pass == 2) return -total;
        total += 1000;
        [[fallthrough]];
      case 7: total += 10000;
    }
    total *= 2;
  }
  return total;
}

TEST_P(Values, SwitchFallsThroughAndBreaksAsInC) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel k(out i32 y[]) {
      const i32 i = global_id(0);
      y[i] = [&] {
        i32 total = 0;
        for (i32 pass = 0; pass < 3; ++pass) {
          switch (i + pass) {
            case 0: total += 1;
            default: total += 10;
            case 1: case 2: { total += 100; break; }
            case 3: continue;
            case 5:
              if (pass == 1) break;
              while (true) { if (pass == 2) return -total; break; }
              total += 1000;
            case 7: total += 10000;
          }
          total *= 2;
        }
        return total;
      }();
    })",
                                        .workgroup_size = {9}},
                                       9, Groups{1});
  for (int i = 0; i < 9; ++i) EXPECT_EQ(results[i], switched(i)) << i;
}

TEST_P(Values, EnumsNameConstants) {
  EXPECT_THAT(one_thread<int>(device(), R"(
    enum Side { LEFT, RIGHT = 4, BOTH };
    enum class Mode : u32 { sum, mean = sum + 2, peak, };
    template <Mode M> struct Tagged { i32 items[u32(M)]; };
    i32 code(Mode mode) {
      switch (mode) { case Mode::sum: return 1; case Mode::mean: return 2; default: return 3; }
    }
    i32 code(i32 number) { return -number; }
    kernel k(out i32 y[], Mode mode) {
      enum { COUNT = 2 };
      Side sides[COUNT] = {BOTH, Side::RIGHT};
      y[0] = sides[0] + sides[1], y[1] = code(mode), y[2] = code(Mode(3)), y[3] = code(RIGHT);
      y[4] = (subgroup_shuffle(mode, 0) < Mode::peak ? 10 : 20) + (i32)mode + sizeof(Tagged<Mode::peak>);
    })",
                              5, 2),
              ElementsAre(9, 2, 3, -4, 24));
}

TEST_P(Values, NarrowValuesRoundWhenTheyAreAssigned) {
  EXPECT_THAT(one_thread<float>(device(), R"(
    struct Block { f16 scale; i8 weight; };
    f32 which(f16 v) { return 1; }
    f32 which(f32 v) { return 2; }
    kernel k(out f32 y[], f32 x, u32 bits) {
      f16 h = x;
      const bf16 table[] = {257, 259};
      Block block = {x * 100, bits};
      y[0] = h, y[1] = bf16(x), y[2] = h + 1, y[3] = table[bits & 1], y[4] = block.scale, y[5] = block.weight;
      h += 1;
      y[6] = h, y[7] = bit_cast(f16, u16(bits)), y[8] = bit_cast(u16, h), y[9] = bit_cast(f16, 0x3c00);
      y[10] = which(h) * 10 + which(h * h), y[11] = f8e4m3(x / 100), y[12] = f16(f64(x) + 1e-9);
    })",
                                13, 2049.0F, 0xc0ffU),
              ElementsAre(2048, 2048, 2049, 260, INFINITY, -1, 2048, -2.498046875F, 0x6800, 1, 12, 20, 2050));
}

TEST_P(Values, NarrowSharedArraysAreNarrow) {
  const KernelSource source{.source = R"(
    kernel k(out f32 y[]) {
      shared f16 halves[4][8];
      shared u8 bytes[32];
      shared bf16 one;
      const i32 me = local_index();
      halves[me / 8][me % 8] = 2048 + me, bytes[me] = 250 + me;
      if (me == 0) one = 257;
      barrier();
      y[me] = halves[3 - me / 8][7 - me % 8] + bytes[31 - me] + one + subgroup_shuffle(f16(0.5), me);
    })",
                            .workgroup_size = {32}};
  const auto results = results_of<float>(device(), source, 32, Groups{1});
  for (int i = 0; i < 32; ++i)
    EXPECT_EQ(results[31 - i], 2048 + 2 * std::rint(i / 2.0) + (250 + i) % 256 + 256.5) << i;
  EXPECT_EQ(dialect::translate(source, {}).signature.shared_memory, 64U + 32 + 16);
}

TEST_P(Values, VectorsComputeItemByItem) {
  EXPECT_THAT(one_thread<float>(device(), R"(
    f32 next(inout f32 count) { count += 1; return count; }
    kernel k(out f32 y[], f32 x) {
      f32 count = 0;
      vec<f32, 4> a = {1, 2, 3, x}, b = -a * 0.5 + next(count);
      b.w *= 4;
      b -= 6 / a;
      store_pack(y, 0, b);
      const auto bits = (vec<i32, 4>(a) << 2 | 1) % 6;
      vec<f16, 2> halves = {2048, 1};
      halves += halves.y;
      y[4] = dot(a, bits), y[5] = count, y[6] = halves.x + halves.y;
    })",
                                7, 4.0F),
              ElementsAre(-5.5F, -3, -2.5F, -5.5F, 34, 1, 2050));
}

TEST_P(Values, VectorsPassThroughSharedMemory) {
  const auto results = results_of<int>(device(),
                                       {.source = R"(
    kernel k(out i32 y[]) {
      shared vec<i32, 2> pairs[64];
      const i32 me = local_index();
      pairs[me] = {me, 1};
      pairs[pairs[me].x] += vec<i32, 2>(100, me);
      pairs[me].y *= 2;
      barrier();
      store_pack(y, 2 * me, pairs[63 - me] + group_sum(vec<i32, 2>(1, me)));
    })",
                                        .workgroup_size = {64}},
                                       128, Groups{1});
  for (std::size_t i = 0; i < 64; ++i) {
    EXPECT_EQ(results[2 * i], 163 - i + 64);
    EXPECT_EQ(results[2 * i + 1], 2 * (64 - i) + 2016);
  }
}

TEST_P(Values, ASourceMayUseTheNewerWordsForItself) {
  EXPECT_THAT(one_thread<int>(device(), R"(
    typedef i32 optional;
    struct vec { i32 x; };
    i32 popcount(i64 v) { return 100; }
    i32 dot(f32 a, f32 b) { return a * b; }
    void print(inout i32 v) { v += 1; }
    i32 member(i32 v) { return v; }
    kernel k(out i32 y[], in optional n) {
      i32 enum = 1, template = 2, ballot = 3, default = 4, weak = 5, is_present = 6, typename = 7, class = 8;
      vec v = {enum + template + ballot + default + weak + is_present + typename + class};
      enum = template < n;
      print(v.x);
      y[0] = v.x + enum, y[1] = popcount(u32(n)) + dot(n, n) + member(n);
    })",
                              2, 3),
              ElementsAre(38, 112));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Values);

TEST(ValueFaults, NameTheirPlaceAndCause) {
  const std::string declarations =
      "enum class E { a, b }; template <typename V, i32 N> struct S { V v[N]; };"
      "template <i32 N> struct Endless { Endless<N + 1> next; };";
  const std::pair<const char*, const char*> cases[] = {
      {"S<f32> s;", "k.kr:2:6: error: 'S' takes the arguments <typename V, i32 N>"},
      {"S<f32, n> s;", "a template's argument must be a constant"},
      {"S<f32, 0> s;", "k.kr:2:1: note: in this use of 'S'"},
      {"Endless<0> s;", "nested more than 200 deep"},
      {"E e = 0;", "expected E, but found an integer"},
      {"y[0] = E::a + 1;", "'+' does not apply to E and an integer"},
      {"E e = E::c;", "'E' has no enumerator 'c'"},
      {"y[0] = std::sqrt(2);", "there are no namespaces"},
      {"enum : f32 { A };", "an enum is based on"},
      {"enum { A = 2147483647, B };", "'B' is past the range of i32"},
      {"switch (x[0]) {}", "a switch takes an integer or an enum"},
      {"switch (n) { case 1: case 1: }", "k.kr:2:22: error: the switch already has this case"},
      {"switch (n) { case n: }", "a case must be a constant"},
      {"switch (n) { case 1l << 40: }", "which index_t does not hold"},
      {"switch (n) { y[0] = 1; }", "expected 'case' or 'default'"},
      {"switch (n) { case 0: if (n) { case 1: } }", "must stand directly in a switch"},
      {"switch (n) { case 0: continue; }", "outside any loop"},
      {"f16 h; y[0] = bit_cast(u32, h);", "bit_cast needs numbers of one size"},
      {"shared f16 h; atomic_add(h, 1);", "of 32- or 64-bit numbers"},
      {"atomic_or(y[0], 1);", "k.kr:2:1: error: this atomic takes integers, not f32"},
      {"vec<f32, 17> v;", "a vector has 1 to 16 scalars"},
      {"vec<f32, 2> a; vec<f32, 3> b; a = a + b;", "'+' does not apply to f32[2] and f32[3]"},
      {"vec<f32, 2> a; a = a % 2;", "k.kr:2:22: error: '%' does not apply"},
      {"vec<f32, 2> a; y[0] = a.z;", "f32[2] has no member 'z'"},
  };
  for (const auto& each : cases)
    EXPECT_ERROR(compile_failed, each.second, check_body(each.first, declarations)) << each.first;

  std::string labels;
  for (int i = 0; i < 128; ++i) labels += "case " + std::to_string(i) + ": y[0] = 1; break;";
  check_body("switch (n) {" + labels + "}");
  EXPECT_ERROR(compile_failed, "more than 128 labels", check_body("switch (n) {" + labels + "default: }"));
  EXPECT_ERROR(compile_failed, "a helper takes 'auto'",
               check_body("", "template <typename V> V f(V v) { return v; }"));
  EXPECT_ERROR(compile_failed, "only a buffer passes f16",
               dialect::translate({.source = "kernel k(f16 h) {}"}, {}));
}

}  // namespace
}  // namespace kernelry
