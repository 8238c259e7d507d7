// What the CPU reports of a kernel: the same from machine code and the interpreter, and more from the
// debugger.
#include "compiler/host_launch.hpp"

namespace kernelry {
namespace {

void expect_fault(ErrorCode code, const std::string& text, const HostLaunch& launch) {
  EXPECT_TRUE(fails_with([&] { launch.interpret(); }, code, text)) << launch.body;
  EXPECT_TRUE(fails_with([&] { launch.run(); }, code, text)) << launch.body;
}

TEST(CpuFault, NamesTheLineOfAnAccessOutOfBounds) {
  const std::pair<const char*, const char*> cases[] = {
      {"y[i + 1] = 0;", "k.kr:2:1: index 64 is outside 'y'"},
      {"y[i] = y[i - 1];", "k.kr:2:8: index -1 is outside 'y'"},
      {"y[i] = y[64];", "k.kr:2:8: index 64 is outside 'y'"},
      {"y[i] = y[2 * i];", "k.kr:2:8: index 64 is outside 'y'"},
      {"y[i] = y[9 * i];", "k.kr:2:8: index 72 is outside 'y'"},
      {"y[i] = y[i * i];", "k.kr:2:8: index 64 is outside 'y'"},
      {"y[i] = y[y[i] + 3];", "k.kr:2:8: index 64 is outside 'y'"},
      {"y[y[i] - 1] = 0;", "k.kr:2:1: index -1 is outside 'y'"},
      {"y[i] = y[u32(i) - 1];", "index 4294967295 is outside 'y'"},
      {"y[i] = y[i + 0x100000000];", "index 4294967296 is outside 'y'"},
      {"if (i == 40) y[i + 40] = 0;", "k.kr:2:14: index 80 is outside 'y'"},
      {"i32 v[4]; load_pack(y, 4 * i, v);", "index 64 is outside 'y'"},
      {"atomic_add(y[64], 1);", "k.kr:2:1: index 64 is outside 'y'"},
      {"f32 a[4]; a[i] = 0;", "index 4 is outside f32[4]"},
      {"f32 a[4]; for (i32 k = 0; k < 5; ++k) a[k] = 0;", "index 4 is outside f32[4]"},
      {"shared f32 s[4][4]; s[0][i] = 0;", "index 4 is outside an axis of 4"},
      {"shared f32 s[7]; s[t] = 0;", "'s', which has 7 elements"},
      {"shared f32 s[999]; for (i32 k = 0; k <= 999; ++k) s[k] = 0;", "index 999 is outside 's'"}};
  for (const auto& [body, text] : cases) expect_fault(ErrorCode::index_out_of_range, text, {body, 64});
}

TEST(CpuFault, NamesTheLineOfAnyOther) {
  const auto expect = [](const char* body, const char* text) {
    expect_fault(ErrorCode::launch_failed, text, {body, 128});
  };
  expect("i32 v[2]; load_pack(y, i, v);", "a pack of 2 cannot start at index 1");
  expect("y[i] = 1 / i;", "k.kr:2:10: an integer is divided by zero");
  expect("if (i < 3) y[i] = 1, barrier();", "k.kr:2:22: only 3 of the group's threads");
  expect("if (i >= 64) return;\nbarrier();", "k.kr:3:1: only 64 of the group's threads");
  expect("if (i < 64) barrier(); else barrier();", "only 64 of the group's threads");
}

TEST(CpuFault, IsNoneForAGuardedAccess) {
  const HostLaunch launch{"if (i % 2 == 1 && y[i - 1] >= 0) y[i] = i < 7 ? y[i + 1] : 70 / i;"};
  EXPECT_THAT(launch.debug(), testing::ElementsAre(0, 2, 2, 4, 4, 6, 6, 10));
  EXPECT_EQ(launch.run(), launch.debug());
}

void expect_finding(const HostLaunch& launch, const std::string& text) {
  EXPECT_TRUE(fails_with([&] { launch.debug(); }, ErrorCode::launch_failed, text)) << launch.body;
}

TEST(Debugger, FindsAMissingBarrier) {
  expect_finding({"shared i32 s[8];\ns[t] = t;\ny[i] = s[7 - t];"},
                 "k.kr:4:8: a race: thread 0 of group 0 reads s[7], which thread 7 wrote at k.kr:3:1 with no "
                 "barrier between");
  expect_finding({"shared i32 s[8]; s[t] = t; barrier();\ny[i] = s[7 - t];\ns[t] = 9;"},
                 "k.kr:4:1: a race: thread 0 of group 0 writes s[0], which thread 7 read at k.kr:3:8");
  expect_finding({"shared i32 s[8]; s[t] = t; y[i] = group_sum(s[t]) + s[7 - t];"},
                 "reads s[7], which thread 7 wrote");
}

TEST(Debugger, FindsOtherRaces) {
  expect_finding({"y[0] = t + 1;"}, "thread 1 of group 0 writes y[0], which thread 0 wrote at k.kr:2:1");
  expect_finding({"y[i] = y[7 - i] + 9;"},
                 "thread 0 of group 0 writes y[0], which thread 7 read at k.kr:2:8");
  expect_finding({"y[0] += 1;"}, "a race");
  expect_finding({"if (t == 0) y[0] = 5;\natomic_add(y[0], 1);"},
                 "thread 1 of group 0 atomically updates y[0], which thread 0 wrote");
  expect_finding({"atomic_add(y[0], 1);\nif (t == 0) y[1] = y[0];"},
                 "reads y[0], which thread 7 atomically updated");
  expect_finding(
      {"barrier();\ny[t] = i + 1;\nbarrier();", 8, 2},
      "k.kr:3:1: a race: thread 0 of group 1 writes y[0], which thread 0 of group 0 wrote at k.kr:3:1");
  expect_finding({"if (i == 0) y[1] = y[9];\nbarrier();\nif (i == 9) y[i] += 1;", 8, 2},
                 "which thread 0 of group 0 read");
  expect_finding({"if (i == 0) y[0] = 9;\nbarrier();\natomic_add(y[0], 1);", 8, 2},
                 "thread 0 of group 1 atomically updates y[0], which thread 0 of group 0 wrote");
  // A group's sum waits, and orders nothing of the user's.
  expect_finding({"shared i32 s[64]; s[t] = t; y[i] = group_sum(t) + s[63 - t];", 64}, "reads s[63]");
  expect_finding({"y[i] = 99; const i32 sum = group_sum(t); if (t == 0) y[0] = y[63] + sum;", 64},
                 "reads y[63]");
}

TEST(Debugger, FindsUnwrittenSharedMemory) {
  expect_finding({"shared i32 s[9]; s[t] = t; barrier();\ny[i] = s[t + 1];"},
                 "k.kr:3:8: thread 7 of group 0 reads s[8], which no thread has written");
  expect_finding({"shared i32 s[1]; atomic_add(s[0], 1);"},
                 "atomically updates s[0], which no thread has written");
  expect_finding({"shared i32 s[8]; if (i < 8) s[t] = 1; y[i] = s[t];", 8, 2},
                 "thread 0 of group 1 reads s[0]");
}

TEST(Debugger, TellsWhereAThreadThatSkipsABarrierWent) {
  expect_finding(
      {"if (t == 5) return;\nif (t < 2) y[i] = 0;\nbarrier();"},
      "k.kr:4:1: only 7 of the group's threads reach this barrier; thread 5 went another way at k.kr:2:7");
}

TEST(Debugger, PassesWhatIsOrdered) {
  for (const char* body : {"shared i32 s[64]; s[t] = t; barrier(); y[i] = s[63 - t]; barrier(); s[t] = 0;",
                           "const i32 other = y[i ^ 1]; barrier(); y[i] = other;", "atomic_add(y[0], t);",
                           "if (t > 2) y[0] = 7;", "y[i] += group_sum(t) + group_scan(t);",
                           "y[i] += group_reduce(t, [](i32 a, i32 b) { return a ^ b; });"}) {
    const HostLaunch launch{body, 64, 3};
    EXPECT_EQ(launch.debug(), launch.run()) << body;
  }
}

}  // namespace
}  // namespace kernelry
