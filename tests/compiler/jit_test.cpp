// The machine code's own ways with indices, masks and barriers. tests/random_kernels covers its arithmetic.
#include "compiler/host_launch.hpp"
#include "core/format.hpp"
#include "support/system.hpp"

namespace kernelry {
namespace {

/// Each that runs here, and this one with AVX-512's width, masks and gathers.
std::vector<jit::Processor> processors_here() {
  std::vector<jit::Processor> all;
  for (int level = 0; level <= static_cast<int>(vector_level()); ++level)
    all.push_back(jit::Processor::of(static_cast<VectorLevel>(level)));
  jit::Processor widest = all.back();
  widest.lanes = 16, widest.mask_bits = 1, widest.gathers = true;
  all.push_back(widest);
  return all;
}

void expect_agreement(const HostLaunch& launch) {
  const std::vector<int> expected = launch.debug();
  ASSERT_NE(expected, counting<int>(launch.length)) << launch.body;
  for (const jit::Processor& processor : processors_here())
    EXPECT_EQ(launch.compile_and_run(processor), expected)
        << launch.threads << " threads, " << processor.lanes << " lanes: " << launch.body;
}

constexpr std::array indices{"t",
                             "t + 3",
                             "255 - t",
                             "2 * t",
                             "3 * t + 1",
                             "4 * t",
                             "7 * t",
                             "t ^ 5",
                             "t % 4 * 64 + t / 4",
                             "t * 11 % 256",
                             "u32(t) + 1",
                             "i64(t) * 2",
                             "y[600 + t] - 600",
                             "(t + 5) % GROUP_SIZE"};

TEST(Jit, MovesLanesOfEveryPattern) {
  for (const char* index : indices) {
    for (const char* test : {"true", "t < y[537] - 500", "t % 3 != 1"}) {
      expect_agreement(
          {formatted("if ({}) y[{}] = y[700 + ({}) / 2] + y[1300 - ({})];", test, index, index, index), 64, 1,
           1301});
    }
  }
}

TEST(Jit, MovesLanesOfEveryPatternInSharedMemory) {
  for (const char* index : indices) {
    expect_agreement(
        {formatted("shared i32 s[512]; for (i32 k = t; k < 512; k += GROUP_SIZE) s[k] = -k; barrier();"
                   "if (t < y[45]) s[{0}] = t; barrier(); atomic_add(s[t / 2], t); barrier(); y[t] = s[{0}] "
                   "* 999 + s[t];",
                   index),
         64, 1, 700});
  }
}

TEST(Jit, ComparesConsecutiveLanesWithABound) {
  for (const char* op : {"<", "<=", ">", ">="}) {
    expect_agreement({formatted("const i32 n = y[137]; y[i] = (i {0} n - 100) + 2 * (n - 70 {0} i) + 4 * (i "
                                "{0} -n) + 8 * (u32(i) {0} u32(-n))"
                                "+ 16 * (i {0} 64) + 32 * (u32(i) - 3 {0} 9u);",
                                op),
                      64, 2, 138});
  }
}

TEST(Jit, FollowsThreadsThatPart) {
  for (const int threads : {1, 2, 3, 8, 20, 64, 100}) {
    expect_agreement({R"(
      i32 total = 1, seen[5];
      for (i32 k = t; k < 150; k += 7) {
        if (k % 5 == 0) continue;
        if (k > 100 + t % 9) break;
        for (i32 j = 0; j < 40; ++j) {
          if (total > 9000 + t * 100) { y[i] = -total; return; }
          seen[(k + j) % 5] += j;
          total += j % 3;
        }
      }
      do total += seen[total % 5] + 1; while (total % 4 != 0);
      y[i] = total;)",
                      threads, 2});
  }
}

TEST(Jit, KeepsAnArrayThatIsIndexedAtRunTime) {
  for (const int threads : {1, 2, 3, 32}) {
    expect_agreement({"i32 a[4][2]; a[y[40] & 3][1] = 7; y[i] = a[y[i] & 3][1];", threads, 1, 41});
    expect_agreement(
        {"i32 a[4]; a[y[41] & 3] = 1; if (atomic_add(y[40], 0) == 77) a[0] = 9; y[i] = a[0] - 1;", threads, 1,
         42});
    expect_agreement({"const i32 r = sum(i, y[40]); i32 b[100]; y[i] = r + b[1] + sum(i, y[40]) + 1;",
                      threads, 1, 41,
                      "i32 sum(i32 v, i32 n) { i32 a[64], s; for (i32 k = 0; k < n; ++k) a[k] += v, s += "
                      "a[0]; return s; }"});
  }
}

TEST(Jit, KeepsValuesAcrossBarriers) {
  for (const int threads : {1, 5, 24, 64, 1024}) {
    expect_agreement({R"(
      shared i32 s[GROUP_SIZE];
      i32 mine[3] = {t, 1, 2};
      const bool is_odd = y[i] % 2 == 1;
      f64 sum = 0.5;
      for (i32 round = 0; round < 3 + group_id(0); ++round) {
        s[t] = mine[round % 3] + round;
        barrier();
        mine[t % 3] += s[(t + 1) % GROUP_SIZE] + group_sum(t * round) % 7;
        if (round == 1) barrier();
        sum += is_odd ? mine[1] : 0;
        barrier();
      }
      y[i] = mine[0] + mine[2] + i32(sum) + subgroup_shuffle(t, y[i]);)",
                      threads, 3});
  }
}

// The baseline and the interpreter leave these to the C library.
TEST(Jit, RoundsAsTheInterpreterDoes) {
  for (const char* real : {"f32", "f64"}) {
    expect_agreement({formatted("const {0} x = {0}(y[i] - 99) / 7, error = fma(x, {0}(7), {0}(99 - y[i]));"
                                "y[i] = i32(error * 0x1p30 * (sizeof(x) == 8 ? 0x1p29 : 1)) + i32(floor(x) + "
                                "3 * ceil(x) + 9 * trunc(x) + 27 * rint(x));",
                                real),
                      64, 4});
  }
}

TEST(Jit, CompilesForEveryVectorLevel) {
#if defined(__x86_64__) || defined(_M_X64)
  const HostLaunch launch{"y[i] = group_sum(f16(sin(f32(y[y[i]])))) + f8e4m3(floor(f64(t) / 3));", 256};
  const auto code_for = [&](VectorLevel level) {
    return jit::compile(launch.source(), HostLaunch::specialization(), jit::Processor::of(level)).code;
  };
  EXPECT_NE(code_for(VectorLevel::avx512), "");
  EXPECT_NE(code_for(VectorLevel::avx512), code_for(VectorLevel::avx2));
  EXPECT_NE(jit::identity(jit::Processor::of(VectorLevel::avx2)),
            jit::identity(jit::Processor::of(VectorLevel::baseline)));
#else
  GTEST_SKIP() << "this processor has one level";
#endif
}

TEST(Jit, LeavesAHugeKernelToTheInterpreter) {
  const HostLaunch launch{"i32 a[16000]; a[t] = t; auto b = a; b[t + 1] += 5; y[i] = b[t] + b[t + 1];"};
  EXPECT_EQ(
      jit::compile(launch.source(), HostLaunch::specialization(), jit::Processor::of(vector_level())).code,
      "");
  EXPECT_THAT(results_of<int>(Device::cpu(), launch.source(), 8, Groups{1}),
              testing::ElementsAre(5, 6, 7, 8, 9, 10, 11, 12));
}

TEST(Jit, FreesCodeWithItsKernel) {
  const HostLaunch launch{"y[i] = 1;"};
  const jit::Compiled compiled =
      jit::compile(launch.source(), HostLaunch::specialization(), jit::Processor::of(vector_level()));
  std::optional<jit::LoadedObject> object(std::string_view(compiled.code).substr(sizeof(jit::Plan)));
  const void* code = object->find("run");
  EXPECT_TRUE(test::is_executable(code));
  object.reset();
  EXPECT_FALSE(test::is_executable(code));
}

TEST(Jit, RefusesWhatIsNoObjectFile) {
  EXPECT_ERROR(compile_failed, "cannot be loaded", jit::Executable({}, "short"));
  EXPECT_ERROR(compile_failed, "cannot be loaded", jit::Executable({}, std::string(200, 'x')));
}

}  // namespace
}  // namespace kernelry
