#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Outcome = CheckResult::Outcome;

TEST(Check, CompilesForEachTargetThatIsHere) {
  const std::vector<CheckResult> results = check(add_to_source(), {.dtype = DType::bf16});
  ASSERT_EQ(results.size(), 5U);
  for (const CheckResult& result : results) {
    const bool is_linked_in = result.target == Language::portable || result.target == Language::glsl;
    EXPECT_NE(result.outcome, Outcome::failed) << result.message;
    EXPECT_TRUE(result.outcome == Outcome::passed || (!is_linked_in && !result.message.empty()));
  }
}

TEST(Check, FindsAnF32FormOfEachMathFunctionOnHip) {
  // A struct refuses an f64 for its f32.
  std::string text = "struct One { f32 value; };\nkernel k(inout f32 y[]) {\n  f32 x = y[0];\n  One one;\n";
  for (const char* call :
       {"floor(x)",    "ceil(x)",    "trunc(x)",       "round(x)",   "rint(x)",    "fabs(x)",
        "sqrt(x)",     "rsqrt(x)",   "cbrt(x)",        "exp(x)",     "exp2(x)",    "exp10(x)",
        "expm1(x)",    "log(x)",     "log2(x)",        "log10(x)",   "log1p(x)",   "sin(x)",
        "cos(x)",      "tan(x)",     "asin(x)",        "acos(x)",    "atan(x)",    "sinh(x)",
        "cosh(x)",     "tanh(x)",    "asinh(x)",       "acosh(x)",   "atanh(x)",   "erf(x)",
        "erfc(x)",     "fmod(x, x)", "copysign(x, x)", "fmin(x, x)", "fmax(x, x)", "hypot(x, x)",
        "atan2(x, x)", "pow(x, x)",  "fma(x, x, x)",   "ldexp(x, 1)"}) {
    text.append("  one = One(").append(call).append("), y[0] += one.value;\n");
  }
  const CheckResult result = check({.source = text + "}"}, {.targets = {Language::hip}}).back();
  if (result.outcome == Outcome::skipped) GTEST_SKIP() << result.message;
  EXPECT_EQ(result.outcome, Outcome::passed) << result.message;
}

TEST(Check, StopsAtTheFrontEndAndTriesBothIndexWidths) {
  const KernelSource source{
      .source = "kernel k(out f32 y[]) {\n  if constexpr (sizeof(index_t) == 8) { y[0] = z; }\n}",
      .file_name = "k.kr"};
  const std::vector<CheckResult> results = check(source);
  ASSERT_EQ(results.size(), 1U);
  EXPECT_EQ(results[0].outcome, Outcome::failed);
  EXPECT_THAT(results[0].message, HasSubstr("k.kr:2:"));
}

TEST(Check, GivesANativeSourceToItsOwnCompiler) {
  KernelSource source{.source = "#version 450\nvoid main() {\n  wrong();\n}",
                      .language = Language::glsl,
                      .file_name = "k.comp"};
  EXPECT_THAT(check(source).at(0).message, HasSubstr("k.comp:3"));
  EXPECT_TRUE(check(source, {.targets = {Language::cuda}}).empty());
  source.source = "#version 450\nvoid main() {}";
  EXPECT_EQ(check(source).at(0).outcome, Outcome::passed);
}

TEST(Emit, WritesEachTarget) {
  EXPECT_THAT(emit(add_to_source(), Language::cuda), HasSubstr("__global__"));
  EXPECT_THAT(emit(add_to_source(), Language::hip), HasSubstr("__global__"));
  EXPECT_THAT(emit(add_to_source(), Language::opencl), HasSubstr("__kernel"));
  EXPECT_THAT(emit(add_to_source(), Language::glsl), HasSubstr("void main"));
  EXPECT_THAT(emit(add_to_source(), Language::spirv), testing::StartsWith("\x03\x02\x23\x07"));
  EXPECT_NE(emit(add_to_source(), Language::glsl, {.wide_index = true}),
            emit(add_to_source(), Language::glsl));
  EXPECT_THAT(emit(add_to_source(), Language::metal), HasSubstr("kernel void main0("));
  EXPECT_ERROR(backend_not_supported, "no f64",
               emit({.source = "kernel k(inout f64 y[]) { y[0] += 1; }"}, Language::metal));
  EXPECT_ERROR(backend_not_supported, "glsl source", emit({.language = Language::glsl}, Language::cuda));
}

TEST(EntryPoints, AreListedInOrder) {
  EXPECT_THAT(entry_points({.source = "kernel a() {} void helper() {} kernel b() {}"}),
              ElementsAre("a", "b"));
}

}  // namespace
}  // namespace kernelry
