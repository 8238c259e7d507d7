// The built-ins on bits and on subgroups, and the random numbers.
#include <bit>

#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Bits = DeviceTest;

TEST_P(Bits, CountsAndPackedDotProducts) {
  EXPECT_THAT(one_thread<int>(device(), R"(
    kernel k(out i32 y[], u32 a, u32 b) {
      y[0] = popcount(a), y[1] = popcount(u64(a) << 32 | b), y[2] = popcount(-i32(a != 0));
      y[3] = dot4_i8(a, b, -5), y[4] = dot4_u8(a, b, 5);
    })",
                              5, 0x80ff0203U, 0x80017f04U),
              ElementsAre(12, 22, 32, 16384 - 1 + 254 + 12 - 5, 16384 + 255 + 254 + 12 + 5));
}

TEST_P(Bits, AFieldBecomesAFloat) {
  EXPECT_THAT(one_thread<float>(device(), R"(
    kernel k(out f32 y[], u32 word, u32 first) {
      y[0] = field_to_f32(word, 0, 4, 8), y[1] = field_to_f32(word, first, 8, 128);
      y[2] = field_to_f32(word, 0, 23, 0), y[3] = field_to_f32(word, 22, 1, 1);
    })",
                                4, 0xffc0f3a1U, 8U),
              ElementsAre(-7, 0xf3 - 128, 0x40f3a1, 0));
}

TEST_P(Bits, SubgroupsVoteAndReduce) {
  const auto results = results_of<std::int64_t>(device(),
                                                {.source = R"(
    kernel k(out i64 y[]) {
      const i32 me = local_index();
      const i64 found[] = {SUBGROUP_SIZE, ballot(me % 3 == 0), subgroup_any(me == 5), subgroup_all(me != 5),
                           subgroup_sum(me), subgroup_sum(me % 3 == 0), subgroup_max(me), subgroup_min(f32(me))};
      for (i32 i = 0; i < 8; ++i) y[8 * me + i] = found[i];
    })",
                                                 .workgroup_size = {64}},
                                                512, Groups{1});
  const std::int64_t width = results[0];
  for (std::int64_t me = 0; me < 64; ++me) {
    const std::int64_t first = me / width * width;
    std::uint64_t votes = 0;
    for (int lane = 0; lane < width; ++lane) votes |= std::uint64_t{(first + lane) % 3 == 0} << lane;
    const bool has_five = 5 / width == me / width;
    EXPECT_THAT(std::vector(results.begin() + 8 * me, results.begin() + 8 * me + 8),
                ElementsAre(width, votes, has_five, !has_five, first * width + width * (width - 1) / 2,
                            std::popcount(votes), first + width - 1, first));
  }
}

TEST_P(Bits, AtomicsSetClearFlipAndExchange) {
  const KernelSource source{.source = R"(
    kernel k(inout T y[]) {
      shared T flipped;
      shared f32 last;
      const i32 me = local_index();
      const T bit = T(1) << (8 * sizeof(T) - 2 - me);
      if (me == 0) flipped = 0, last = 0.5, y[1] = -1;
      barrier();
      atomic_or(y[0], bit), atomic_and(y[1], ~bit), atomic_xor(flipped, bit | 1);
      // Each value that goes in comes out once, or stays.
      atomic_add(y[3], atomic_exchange(y[4], me + 1) + T(2 * atomic_exchange(last, me)));
      barrier();
      if (me == 0) y[2] = flipped, y[3] += y[4] + T(2 * last), y[4] = 0;
    })",
                            .workgroup_size = {7}};
  const auto expect = [&]<class T>(T bits) {
    EXPECT_THAT(results_of<T>(device(), source, 5, Groups{1}),
                ElementsAre(bits, ~bits, bits | 1, 28 + 43, 0));
  };
  expect(0x7f << 24);
  expect(std::int64_t{0x7f} << 56);
}

TEST_P(Bits, PhiloxGivesItsAuthorsAnswers) {
  EXPECT_THAT(one_thread<std::uint32_t>(device(), R"(
    #include <kernelry/random.kr>
    kernel k(out u32 y[], u64 ones) {
      store_pack(y, 0, philox(0, 0, 0));
      store_pack(y, 4, philox(ones, ones, ones));
    })",
                                        8, ~std::uint64_t{0}),
              ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x408f276d, 0x41c83b0e, 0xa20bc7c6,
                          0x6d5451fd));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Bits);

}  // namespace
}  // namespace kernelry
