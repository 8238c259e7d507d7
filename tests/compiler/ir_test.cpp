#include <kernelry/compiler.hpp>

#include "compiler/frontend/frontend.hpp"
#include "compiler/ir/make.hpp"
#include "compiler/ir/verify.hpp"
#include "compiler/kernels.hpp"
#include "core/settings.hpp"

namespace kernelry::dialect {
namespace {

using testing::HasSubstr;
using testing::Not;

const KernelSource sample{.source = R"(
  kernel k(inout f32 y[], i32 n) {
    f32 total = 0;
    auto add = [&](f32 v) { if (v < 0) return; total += v; };
    if (false) barrier();
    add(y[n]);
    y[0] = total;
  })"};

std::string after(const std::string& stage, Language target = Language::portable) {
  return emit(sample, target, {.after = stage});
}

TEST(Ir, IsPrintedAfterEachStage) {
  EXPECT_THAT(after("parse"),
              testing::AllOf(HasSubstr("inline lambda(in f32 v) -> void"), HasSubstr("@kr_barrier")));
  EXPECT_THAT(after("drop_dead_code"), Not(HasSubstr("barrier")));
  EXPECT_THAT(after("inline_lambdas"), HasSubstr("leave has_returned"));
  EXPECT_EQ(after("last"), R"(// after fix_order
inout f32 y[]

entry k(in i32 n) -> void
  f32 total = 0:f32
  block
  bool has_returned = false
  block
    f32 v = y[n]
    if (v < 0:f32)
      has_returned = true
    if !has_returned
      total = (total + v)
  y[0:i32] = total
)");
  EXPECT_THAT(after("all", Language::opencl), HasSubstr("// after fence_pocl_branches"));
  EXPECT_THAT(after("add_lavapipe_exits", Language::glsl), HasSubstr("function kr_check_loop_limit()"));
  EXPECT_ERROR(invalid_argument, "name parse, drop_dead_code, inline_lambdas",
               after("fence_pocl_branches", Language::cuda));
}

TEST(Ir, TheVerifierFindsWhatABadPassWouldLeave) {
  ASSERT_TRUE(environment_flag("KERNELRY_VERIFY_IR")) << "every test verifies each stage";
  using Damage = void (*)(Block & body, Maker & make);
  const std::pair<Damage, const char*> cases[] = {
      {[](Block& body, Maker&) { body.erase(body.begin()); }, "used outside its scope"},
      {[](Block& body, Maker&) { body.push_back(body[0]); }, "declared twice"},
      {[](Block& body, Maker&) { body.push_back({Statement::Kind::break_loop}); }, "jumps to nowhere"},
      {[](Block& body, Maker& make) { body[0].value = make.boolean(true); }, "parts that do not fit"},
      {[](Block& body, Maker& make) { body[0].value = make.negation(body[0].value); },
       "operands that do not fit"}};
  for (const auto& [damage, fault] : cases) {
    const auto program = check(sample, {}, Entry::kernel);
    Maker make(*program);
    damage(program->functions.front().body, make);
    EXPECT_THAT([&] { verify(*program, "a test"); },
                testing::ThrowsMessage<std::logic_error>(HasSubstr(fault)));
  }
}

}  // namespace
}  // namespace kernelry::dialect
