#include "compiler/interpreter/interpreter.hpp"

#include "compiler/kernels.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

void run_body(const std::string& body) {
  results_of<float>(Device::cpu(),
                    {.source = "kernel k(inout f32 y[]) { i32 i = local_id(0);\n" + body + "}",
                     .workgroup_size = {8},
                     .file_name = "k.kr"},
                    8, Groups{1});
}

TEST(Interpreter, AFaultNamesItsLine) {
  EXPECT_ERROR(index_out_of_range, "k.kr:2:1: index 8 is outside 'y'", run_body("y[i + 1] = 0;"));
  EXPECT_ERROR(index_out_of_range, "k.kr:2:8: index -1 is outside 'y'", run_body("y[i] = y[i - 1];"));
  EXPECT_ERROR(index_out_of_range, "k.kr:2:1: index 8 is outside 'y'", run_body("atomic_add(y[8], 1);"));
  EXPECT_ERROR(index_out_of_range, "index 4 is outside f32[4]", run_body("f32 a[4]; a[i] = 0;"));
  EXPECT_ERROR(index_out_of_range, "index 4 is outside an axis of 4",
               run_body("shared f32 t[4][4]; t[0][i] = 0;"));
  EXPECT_ERROR(index_out_of_range, "'t', which has 7 elements", run_body("shared f32 t[7]; t[i] = 0;"));
  EXPECT_ERROR(launch_failed, "a pack of 2 cannot start at index 1",
               run_body("f32 v[2]; load_pack(y, i, v);"));
  EXPECT_ERROR(launch_failed, "k.kr:2:10: an integer is divided by zero", run_body("y[i] = 1 / i;"));
  EXPECT_ERROR(launch_failed, "k.kr:2:22: only 3 of the group's threads",
               run_body("if (i < 3) y[i] = 1, barrier();"));
}

TEST(Interpreter, AGuardedAccessIsNoFault) {
  EXPECT_NO_THROW(run_body("if (i > 0 && y[i - 1] == 0) y[i] = i < 7 ? y[i + 1] : 1 / i;"));
}

TEST(Interpreter, AFormulaTakesRepeatedInputsAndOverwritesOthers) {
  const dialect::HostFunction function({.source = "f32 f(f32 a, f32 b, out f32 same, out f32 square) { "
                                                  "same = a; square = b * b; f32 t = a + square; "
                                                  "return t * t - a; }",
                                        .entry_point = "f"},
                                       DType::f32);
  constexpr int run = 300;
  for (const int b_stride : {0, 1}) {
    auto a = counting<float>(2 * run);
    std::vector<float> b(2 * run, 2);
    std::fill(b.begin() + run, b.end(), 3);
    std::vector<float> same(2 * run);
    std::vector<float> squares(2 * run);
    std::vector<dialect::HostFunction::Operand> operands{{a.data(), DType::f32, 1},
                                                         {b.data(), DType::f32, b_stride},
                                                         {same.data(), DType::f32, 1},
                                                         {squares.data(), DType::f32, 1},
                                                         {a.data(), DType::f32, 1}};
    function(operands, run, [&] {
      if (operands[0].data != a.data()) return 0;
      for (auto& operand : operands) operand.data = static_cast<float*>(operand.data) + run;
      return run;
    });
    for (int i = 0; i < 2 * run; ++i) {
      const int square = i < run ? 4 : 9;
      ASSERT_THAT((std::array{same[i], squares[i], a[i]}),
                  ElementsAre(i, square, (i + square) * (i + square) - i));
    }
  }
}

TEST(Interpreter, AppliesAHelperToStridedElements) {
  const dialect::HostFunction function(
      {.source = "f32 f(f32 a, f64 b, inout i32 count, out c32 z) { ++count; z = c32(a, b); if (a > 500) "
                 "return 0; return a * b; }",
       .entry_point = "f"},
      DType::f32);
  auto a = counting<float>(1000);
  std::uint8_t b = 3;
  std::vector<std::int64_t> counts(1000, 7);
  std::vector<std::complex<double>> z(1000);
  std::vector<float> results(2000, -1);
  function(std::vector<dialect::HostFunction::Operand>{{&a.back(), DType::f32, -1},
                                                       {&b, DType::u8, 0},
                                                       {counts.data(), DType::i64, 1},
                                                       {z.data(), DType::c64, 1},
                                                       {results.data(), DType::f32, 2}},
           1000);
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(counts[i], 8);
    ASSERT_EQ(z[i], std::complex<double>(999 - i, 3));
    ASSERT_THAT((std::array{results[2 * i], results[2 * i + 1]}),
                ElementsAre(i < 499 ? 0 : (999 - i) * 3, -1));
  }
}

}  // namespace
}  // namespace kernelry
