#include <kernelry/extend/variants.hpp>

#include "runtime/helpers.hpp"
#include "support/child_program.hpp"
#include "support/temporary_directory.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

using Namer = Variants<std::string&, int>;

Namer::Variant named(const std::string& name, VariantKind kind, std::function<Fit(int)> fit = {}) {
  return {name, kind, [name](std::string& ran, int) { ran = name; },
          [fit = std::move(fit)](std::string&, int size) { return fit ? fit(size) : Fit::yes; }};
}

const Namer namer("test namer",
                  {named("plain", VariantKind::portable, [](int size) { return fit_if(size >= 0); }),
                   named("even", VariantKind::native,
                         [](int size) { return fit_if(size % 2 == 0, size > 10); }),
                   named("host", VariantKind::cpu, [](int size) { return fit_if(size == 7); })});

std::string run_of(const Namer& variants, int size, Device device = Device::cpu()) {
  std::string ran;
  variants.run({device, DType::f32, {size}}, ran, size);
  return ran;
}

TEST(Variants, TheFirstThatSaysYesRunsInTheOrderOfTheirKinds) {
  EXPECT_EQ(run_of(namer, 12), "even");
  EXPECT_EQ(run_of(namer, 4), "plain");
  EXPECT_EQ(run_of(namer, 7), "host");
  EXPECT_EQ(run_of(namer, -2), "even");
  EXPECT_ERROR(backend_not_supported, "none of its variants (host, even, plain)", run_of(namer, -1));
}

TEST(Variants, AChooseTakesOneWhereItFitsAndUntilItEnds) {
  {
    const Choose outer(" test namer = even ");
    EXPECT_EQ(run_of(namer, 4), "even");
    EXPECT_EQ(run_of(namer, 5), "plain");
    {
      const Choose inner("test namer=plain,");
      EXPECT_EQ(run_of(namer, 12), "plain");
    }
    EXPECT_EQ(run_of(namer, 4), "even");
    on_threads(1, [](int) { EXPECT_EQ(run_of(namer, 4), "plain"); });
  }
  EXPECT_EQ(run_of(namer, 4), "plain");
}

TEST(Variants, ANameThatMatchesNothingIsAnErrorThatListsTheNames) {
  EXPECT_ERROR(invalid_argument, "'test namer' has no 'odd': it has even, host, plain",
               Choose("test namer=odd"));
  EXPECT_ERROR(invalid_argument, "gemm tiling, ", Choose("gemm tilling=3"));
  EXPECT_ERROR(invalid_argument, "'gemm tiling' has no '99'", Choose("gemm tiling=99"));
  EXPECT_ERROR(invalid_argument, "'matmul' must be NAME=VALUE", Choose("matmul"));
  EXPECT_ERROR(invalid_argument, "'plain' cannot name a new variant",
               namer.add(named("plain", VariantKind::native)));
}

const ChildProgram runs_even("runs_even", [](const std::string&) { return int{run_of(namer, 4) == "even"}; });

TEST(Variants, TheEnvironmentChoosesToo) {
  EXPECT_EQ(runs_even.run("", {{"KERNELRY_CHOOSE", "copy=portable,transpose band=4,test namer=even"}}), 1);
  EXPECT_EQ(runs_even.run("", {{"KERNELRY_CHOOSE", ""}}), 0);
  EXPECT_EQ(runs_even.run("", {{"KERNELRY_CHOOSE", "nothing=1"}}), 99);
}

TEST(Variants, OnlyAVendorMayDecline) {
  const auto declines = [](std::string&, int) { throw Error(ErrorCode::backend_not_supported, "not today"); };
  const Namer variants("test decline",
                       {named("ours", VariantKind::portable), {"theirs", VariantKind::vendor, declines}});
  EXPECT_EQ(run_of(variants, 1), "ours");
  variants.add({"native", VariantKind::native, declines});
  EXPECT_ERROR(backend_not_supported, "not today", run_of(variants, 1));
}

TEST(Variants, TellWhatRanAndWhatElseFits) {
  LogCapture log;
  const std::vector<Choice> choices = choices_of([] { run_of(namer, 4); });
  ASSERT_EQ(choices.size(), 1U);
  EXPECT_EQ(choices[0].name + '=' + choices[0].chosen, "test namer=plain");
  EXPECT_THAT(choices[0].candidates, ElementsAre("plain", "even"));
  run_of(namer, 4);
  EXPECT_EQ(log.count("test namer=plain ran on cpu"), 1);
}

using VariantsOnDevices = DeviceTest;

TEST_P(VariantsOnDevices, TheProfilerNamesTheOneThatRan) {
  const Tensor x = filled(4, 1, device()).reshape({2, 2});
  const Profiler profiler;
  matmul(x, x);
  EXPECT_THAT(profiler.summary(), HasSubstr(device().is_cpu() ? "matmul=cpu" : "gemm=simt"));
  const Choose portable("matmul=portable");
  matmul(x, x);
  EXPECT_THAT(profiler.summary(), testing::ContainsRegex("matrix_matmul_f32 .* gemm=simt"));
}

/// "slow" is the default, and "wrong" is the quickest.
Variants<Tensor&, Device> racers(const std::vector<std::string>& names) {
  Variants<Tensor&, Device> variants("test racers");
  for (const std::string& name : names) {
    variants.add({name, VariantKind::portable, [name](Tensor& y, Device device) {
                    if (name == "slow") std::this_thread::sleep_for(std::chrono::milliseconds(30));
                    y = filled(8, name == "wrong" ? 2 : 1, device);
                  }});
  }
  return variants;
}

std::string racer_that_runs(const Variants<Tensor&, Device>& variants, Device device) {
  Tensor y;
  return choices_of([&] { variants.run({device}, y, device); }).back().chosen;
}

TEST_P(VariantsOnDevices, TheTunerKeepsTheFastestThatIsRightUntilTheListChanges) {
  const TemporaryDirectory cache;
  const SettingsGuard own_cache([&](Settings& settings) { settings.cache_dir = cache.text(); });
  const auto variants = racers({"slow", "wrong", "quick"});
  const std::vector<Trial> trials = tune(device(), [&] {
    Tensor y;
    variants.run({device()}, y, device());
    return std::vector{y};
  });
  EXPECT_THAT(trials, ElementsAre(Field(&Trial::label, "slow"), Field(&Trial::problem, HasSubstr("differs")),
                                  Field(&Trial::won, true)));
  EXPECT_EQ(racer_that_runs(variants, device()), "quick");
  EXPECT_EQ(racer_that_runs(racers({"slow", "wrong"}), device()), "slow");
}

KERNELRY_TEST_ON_EVERY_DEVICE(VariantsOnDevices);

}  // namespace
}  // namespace kernelry
