#include <kernelry/source.hpp>

#include "compiler/dialect.hpp"
#include "compiler/interpreter/interpreter.hpp"
#include "compiler/kernels.hpp"
#include "core/format.hpp"
#include "support/expect_error.hpp"

namespace kernelry::dialect {
namespace {

Signature signature_of(const KernelSource& source, const Specialization& specialization = {}) {
  return translate(source, specialization).signature;
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

/// The pattern for each number from 1 to `count`, with the number as {0} and the one before as {1}.
std::string numbered(std::string_view pattern, int count) {
  std::string result;
  for (int before = 0, number = 1; before < count; before = number++)
    result += format_packed(pattern, fmt::make_format_args(number, before));
  return result;
}

TEST(Frontend, NamesThePlaceAndCauseOfAFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"y[0] = z;", "k.kr:2:8: error: 'z' is not declared"},
      {"x[0] = 1;", "k.kr:2:1: error: 'x' is 'in', so it cannot be written"},
      {"y[0] = 1", "k.kr:3:1: error: expected ';', but found '}'"},
      {"y[0.5] = 1;", "an index must be an integer"},
      {"y[0] = x[0] % 2;", "use fmod"},
      {"y[0] = x;", "expected f32, but found a buffer of f32"},
      {"y[n++] = 1;", "'++' is a statement of its own"},
      {"f32* p;", "there are no pointers"},
      {"y[threadIdx.x] = 0;", "k.kr:2:3: error: 'threadIdx' is not declared: write local_id(axis)"},
      {"__syncthreads();", "write barrier()"},
      {"__shared__ float t[2];", "write 'shared'"},
      {"y[0] = sqrtf(2);", "'sqrtf' is not declared: write sqrt,"},
      {"y[get_global_id(0)] = 0;", "write global_id(axis)"},
      {"} __global__ void f() {", "a kernel starts 'kernel name("},
      {"vec4 v;", "'vec4' is not a type"},
      {"f32 a[n];", "an array's length must be a constant integer"},
      {"f32 a[2]; a[2] = 0;", "index 2 is outside f32[2]"},
      {"shared f32 t[2]; t[-1] = 0;", "index -1 is outside an axis of 2"},
      {"shared f32 t[2][3]; t[n][3] = 0;", "index 3 is outside an axis of 3"},
      {"f32 a[2] = {1, 2, 3};", "f32[2] has only 2 parts"},
      {"const i32 c = n; c = 1;", "'c' is const"},
      {"i32 a; i32 a;", "'a' is already declared"},
      {"break;", "outside any loop"},
      {"return 1;", "'k' returns no value"},
      {"y[0] = n / 0;", "divides by zero"},
      {"y[0] = exp(1, 2);", "'exp' does not take (an integer, an integer)"},
      {"y[global_id(3)] = 0;", "k.kr:2:3: error: an axis is 0, 1 or 2"},
      {"y[global_id(n)] = 0;", "the axis of 'global_id' must be a constant"},
      {"y[0] = group_sum(x[0], 3);", "k.kr:2:8: error: the width must be a power of two"},
      {"f32 v[3]; load_pack(x, 0, v);", "whose length is a power of two"},
      {"f32 v; atomic_add(v, 1);", "takes an element of a buffer"},
      {"f32 a[2]; kr_atomic_add(a, 0, 1.0f);", "an atomic takes a buffer or shared array"},
      {"kr_atomic_cas(y, 0.5, 1, c32(1));", "an atomic takes a buffer or shared array"},
      {"shared f32 t[2][32]; t[0] = 1;", "'t' takes 2 indices"},
      {"y[0] = 1.2.3;", "'1.2.3' is not a number"},
      {"y[0] = 1 @ 2;", "'@' cannot stand outside a comment"},
      {"y[0] =\u00a01;", "k.kr:2:7: error: a no-break space (U+00A0) cannot stand"},
      {"y[0] = n\u200b;", "a zero-width space or joiner (U+200B)"},
      {"y[0] = \u03c0;", "'\u03c0' (U+03C0)"},
      {"y[0] = \xa0;", "the byte 0xa0 (which is not UTF-8)"},
      {"#ifdef\u00a0A\n#endif", "a no-break space"},
      {"\r\r\n// note\ry[0] = z;", "k.kr:5:8: error"},
      {"goto end;", "the dialect has no 'goto'"},
      {"/* open", "this comment is never closed"},
      {"#if 1", "this #if has no #endif"},
      {"#error too wide", "k.kr:2:2: error: too wide"},
      {"#include \"absent.kr\"", "\"absent.kr\" is not among the source's headers"},
  };
  for (const auto& each : cases)
    EXPECT_ERROR(compile_failed, each.second, check_body(each.first)) << each.first;
}

TEST(Frontend, ChecksHelpers) {
  EXPECT_ERROR(compile_failed, "cannot recurse", check_body("y[0] = f(n);", "i32 f(i32 a) { return f(a); }"));
  EXPECT_ERROR(compile_failed, "without returning", check_body("", "i32 f(i32 a) { if (a) return 1; }"));
  EXPECT_ERROR(compile_failed, "'x' is 'in', but 'f' writes", check_body("f(x);", "void f(out f32 b[]) {}"));
  EXPECT_ERROR(compile_failed, "must be a variable", check_body("f(y[0]);", "void f(inout f32 v) {}"));
  EXPECT_ERROR(compile_failed, "k.kr:2:1: note: in this call of 'f'",
               check_body("f(n);", "void f(auto a) { a.re = 0; }"));
}

TEST(Frontend, RefusesWhatPassesItsLimits) {
  EXPECT_ERROR(compile_failed, "the most is 1048576", check_body(std::string(1 << 20, ' ')));
  EXPECT_ERROR(compile_failed, "nested more than", check_body("y[0] = " + repeated("(", 9999) + ";"));
  EXPECT_ERROR(compile_failed, "nested more than", check_body(repeated("{", 9999) + repeated("}", 9999)));
  EXPECT_ERROR(compile_failed, "more than 200 deep", check_body("y[0] = n" + repeated(" + n", 9999) + ";"));
  EXPECT_ERROR(compile_failed, "holds more than", check_body("f32 a[9999][9999];"));
  EXPECT_ERROR(compile_failed, "expands to more than",
               check_body(repeated("D(", 30) + "n" + repeated(")", 30), "#define D(a) a a\n"));
  EXPECT_ERROR(compile_failed, "includes are nested",
               signature_of({.source = "#include \"a\"", .headers = {{"a", "#include \"a\""}}}));
}

TEST(Frontend, RefusesLongTokensAndLargeTotals) {
  check_body("i32 " + std::string(1024, 'a') + ";");
  EXPECT_ERROR(compile_failed, "the most is 1024", check_body("i32 " + std::string(1025, 'a') + ";"));
  EXPECT_ERROR(compile_failed, "this struct holds more than",
               check_body("struct S { i32 a" + numbered(",a{0}", 120000) + "; };"));
  EXPECT_ERROR(compile_failed, "parameters take more than 1048576 bytes",
               signature_of({.source = "kernel k(" + numbered("f64 a{0}[16384],", 40000) + "i32 n) {}"}));
  EXPECT_ERROR(compile_failed, "shared arrays take 4 GiB",
               check_body(repeated("{ shared f64 t[1 << 18]; t[0] = 1; }", 2048)));
}

TEST(Frontend, RefusesAShortSourceThatGrows) {
  EXPECT_ERROR(compile_failed, "more than 1048576 parts",
               check_body(repeated("y[0] = t[1];", 80000), "const f32 t[16384] = {1};"));
  EXPECT_ERROR(
      compile_failed, "specialized, the kernel has more than 4194304 tokens",
      check_body(numbered("f({0});", 50000), "void f(constexpr i32 n) {" + repeated(";", 200000) + "}"));
  EXPECT_ERROR(compile_failed, "as printed, the kernel has more than 4194304 parts",
               translate({.source = "kernel k() {" + repeated("{ f32 a[16384]; }", 60000) + "}"},
                         {.target = {.language = Language::glsl}}));
  const std::string doubling = "void f0() {" + repeated("{}", 100000) + "}" +
                               numbered("void f{0}() {{ f{1}(); f{1}(); }}", 18) + "kernel k() { f18(); }";
  EXPECT_ERROR(compile_failed, "inlined, the kernel has more than 4194304 parts",
               InterpretedKernel({.source = doubling}, {}));
}

// A helper that was met before is not parsed again, so the parser's own depth does not show the chain.
TEST(Frontend, RefusesAChainOfHelpersThatWouldOverflowTheStack) {
  const auto chain = [](int count) {
    return "i32 f0(i32 a) { return a; }" + numbered("i32 f{0}(i32 a) {{ return f{1}(a) + 1; }}", count) +
           "kernel k(out i32 y[]) {" + numbered("y[0] = sizeof(f{0}(y[0]));", count) +
           formatted("y[0] = f{}(y[0]); }}", count);
  };
  const InterpretedKernel shallow({.source = chain(300)}, {});
  EXPECT_ERROR(compile_failed, "more than 1000 deep", InterpretedKernel({.source = chain(14000)}, {}));
}

TEST(Frontend, Preprocesses) {
  const KernelSource source{.source =
                                "\xEF\xBB\xBF// na\xC3\xAFve\r\n"
                                "#include \"lib/a.kr\"\r\n#include \"lib/a.kr\"\r\n"
                                "#define JOIN(a, b) \\\r\n a##b\r\n#define ALIAS JOIN\r\n"
                                "#if defined(WIDTH) && WIDTH * 2 > 7 && !defined ABSENT\r\n"
                                "kernel ALIAS(wi, de)(f32 a[TWICE]) {}\r\n"
                                "#elif 1\r\n it's skipped\r\n#else\r\n#endif\r\n",
                            .defines = {{"WIDTH", "4"}},
                            .headers = {{"lib/a.kr", "#pragma once\n#include \"b.kr\""},
                                        {"lib/b.kr", "const i32 TWICE = max(2 * WIDTH, 1);"}}};
  EXPECT_EQ(dialect::entry_points(source, DType::f32), std::vector<std::string>{"wide"});
  EXPECT_EQ(signature_of(source).parameters[0].fields.size(), 8);
}

TEST(Frontend, TakesLinesThatEndInCr) {
  const KernelSource source{.source = "// one\r#define N \\\r 3\r#if N\rkernel k(f32 a[N]) {}\r#endif\r"};
  EXPECT_EQ(signature_of(source).parameters[0].fields.size(), 3);
}

TEST(Frontend, ExpandsAMacroThatNamesItselfOnce) {
  const KernelSource source{.source =
                                "const i32 n = 1;\n#define n (n + 1)\n#define SAME(a) a\n"
                                "kernel k(f32 a[SAME(SAME(n))]) {}"};
  EXPECT_EQ(signature_of(source).parameters[0].fields.size(), 2);
}

TEST(Frontend, FindsTheBufferOfTPastVoidAndStructs) {
  EXPECT_EQ(dialect::dtype_parameter(
                {.source = "kernel void a() {} kernel void b(i32 n, out T y[]) {}", .entry_point = "b"}),
            1);
  EXPECT_EQ(dialect::dtype_parameter(
                {.language = Language::cuda, .parameters = "struct P { f32 a, b; }; P p, out T y[]"}),
            1);
}

TEST(Frontend, ChoosesTheEntryPoint) {
  KernelSource source{.source = "kernel a() {} kernel b(i32 n) {}"};
  EXPECT_ERROR(compile_failed, "name an entry point: the kernels are a, b", signature_of(source));
  source.entry_point = "b";
  EXPECT_EQ(signature_of(source).parameters.size(), 1);
  source.entry_point = "c";
  EXPECT_ERROR(compile_failed, "there is no kernel 'c'", signature_of(source));
}

TEST(Frontend, LaysOutParametersAsCDoes) {
  const KernelSource source{.source =
                                "struct S { bool flag; index_t size; f32 weight; };"
                                "kernel k(i32 a, in strided T x[], S s) { shared f64 t[3]; real v[8]; "
                                "load_pack(x, 0, v); t[0] = 1; }"};
  const Signature signature = signature_of(source, {.dtype = DType::f16});
  const Parameter& x = signature.parameters[1];
  EXPECT_EQ(std::tuple(x.offset, x.dtype, x.strided, x.address_alignment),
            std::tuple(8, DType::f16, true, 16));
  const Parameter& s = signature.parameters[2];
  EXPECT_EQ(std::tuple(s.offset, s.size, s.host_size), std::tuple(16, 12, 24));
  EXPECT_EQ(std::tuple(s.fields[1].offset, s.fields[1].host_offset, s.fields[1].is_index),
            std::tuple(20, 8, true));
  EXPECT_EQ(signature.shared_memory, 32);
  EXPECT_TRUE(signature.uses_f64);
  EXPECT_EQ(signature_of(source, {.wide_index = true}).parameters[2].size, 24);
}

TEST(Frontend, ReadsANativeKernelsParameters) {
  const Signature signature = native_signature(
      {.language = Language::cuda, .parameters = "struct P { f32 a, b; }; in T x[], out u8 y[], P p"},
      {DType::f64});
  ASSERT_EQ(signature.parameters.size(), 3);
  EXPECT_EQ(signature.parameters[0].dtype, DType::f64);
  EXPECT_EQ(signature.parameters[1].access, Access::out);
  EXPECT_EQ(signature.parameters[2].size, 8);
  EXPECT_ERROR(compile_failed, "<parameters>:1:5", native_signature({.parameters = "f32 x[]"}, {}));
}

}  // namespace
}  // namespace kernelry::dialect
