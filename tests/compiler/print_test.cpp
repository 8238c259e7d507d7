#include <algorithm>

#include "compiler/kernels.hpp"
#include "runtime/device/printed_text.hpp"

namespace kernelry {
namespace {

using Print = DeviceTest;

std::string printed_by(Device device, const KernelSource& source, Groups groups) {
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW(results_of<int>(device, source, 1, groups, -3));
  return testing::internal::GetCapturedStdout();
}

TEST_P(Print, WritesValuesAndKeepsTheTextAsItIs) {
  const KernelSource source{.source = R"(
    struct S { bool flag; f16 halves[2]; };
    i32 next(inout i32 n) { n += 1; return n; }
    kernel k(out i32 y[], i32 n) {
      if (global_id(0) != 5) return;
      print("%s %n \ */ { é }");
      print("{}{} and {}, {}; {}", n, next(n), u64(n), 0.1, S(true, vec<f16, 2>(0.5, n)));
    })",
                            .workgroup_size = {4}};
  const std::string lines = "%s %n \\ */ { é }\n-3-2 and 18446744073709551614, 0.1; {true, {0.5, -2}}\n";
  EXPECT_EQ(printed_by(device(), source, Groups{2}), lines);
  EXPECT_EQ(printed_by(device(), source, Groups{2}), lines);
}

TEST_P(Print, SaysWhenTheLogIsFull) {
  const std::string text = printed_by(
      device(), {.source = R"(kernel k(out i32 y[], i32 n) { print("n = {}", n); })", .workgroup_size = {64}},
      Groups{300});
  // A record has five words.
  EXPECT_EQ(std::ranges::count(text, '='), print_log_words / 5);
  EXPECT_THAT(text,
              testing::EndsWith(
                  "n = -3\n(kernels printed more than 256 KiB since the last read, and the rest is lost)\n"));
}

KERNELRY_TEST_ON_EVERY_DEVICE(Print);

TEST(PrintFaults, NameTheirCause) {
  EXPECT_ERROR(compile_failed, "a value for each {}", check_body(R"(print("{} {}", n);)"));
  EXPECT_ERROR(compile_failed, "a {} in its text for each value", check_body(R"(print("%d", n);)"));
  EXPECT_ERROR(compile_failed, "found a buffer", check_body(R"(print("{}", x);)"));
  EXPECT_ERROR(compile_failed, "more than 1024 bytes", check_body(R"(f32 a[99]; print("{}", a);)"));
}

TEST(PrintFaults, ADamagedLogIsReadNoFurther) {
  EXPECT_EQ(detail::printed_lines(std::vector<std::uint32_t>{3, 1, 7, 3, printed_text + 99, 0, 9, 1}),
            "7\n\n");
}

}  // namespace
}  // namespace kernelry
