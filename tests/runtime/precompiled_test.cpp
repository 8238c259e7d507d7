#include "runtime/cache/precompiled.hpp"

#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

class Precompiling : public DeviceTest {
protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    const Backend backend = device().backend();
    if (backend != Backend::vulkan && backend != Backend::cuda)
      GTEST_SKIP() << "it runs neither SPIR-V nor PTX";
    // So that no test finds its kernel in memory.
    source_.defines["TEST"] = std::to_string(++count);
    source_.precompiled =
        precompile(source_, {.targets = {backend == Backend::cuda ? Language::ptx : Language::spirv}});
  }

  /// Checks the result, and gives the number of compilations.
  std::int64_t compilations_of(const KernelSource& source, float factor = 2) const {
    const std::int64_t before = stats().compilations;
    const Tensor y = filled(1, 0, device());
    Kernel(source, device()).launch(Groups{1}, y);
    EXPECT_EQ(y.item<float>(), factor * source.workgroup_size.x);
    return stats().compilations - before;
  }

  static inline int count = 0;
  SettingsGuard no_disk_{[](Settings& settings) { settings.cache_max_bytes = 0; }};
  KernelSource source_{.source = R"(
    #include "factor.kr"
    kernel total(out T y[]) {
      real sum = group_sum(real(FACTOR));
      if (local_id(0) == 0) y[0] = sum;
    })",
                       .workgroup_size = {128},
                       .headers = {{"factor.kr", "#define FACTOR 2"}}};
};

TEST_P(Precompiling, SparesTheCompiler) {
  source_.headers["unused.kr"] = "";
  source_.file_name = "renamed.kr";
  EXPECT_EQ(compilations_of(source_), 0);
}

TEST_P(Precompiling, ServesNoOtherSource) {
  KernelSource changed = source_;
  changed.headers["factor.kr"] = "#define FACTOR 3";
  EXPECT_EQ(compilations_of(changed, 3), 1);
  changed = source_;
  changed.workgroup_size = {64};
  EXPECT_EQ(compilations_of(changed), 1);
  const Tensor y = Tensor::from(std::vector{0}, device());
  Kernel(source_, device(), DType::i32).launch(Groups{1}, y);
  EXPECT_EQ(y.item<int>(), 256);
}

TEST_P(Precompiling, LeavesItToTheSourceWhenDamagedOrRefused) {
  std::string refused;
  for (Precompiled& code : unpack_precompiled(source_.precompiled)) {
    code.binary.assign(64, '?');
    refused += pack(code);
  }
  std::string flipped = source_.precompiled;
  flipped.back() ^= 1;
  for (const std::string& bytes : {refused, flipped, flipped.substr(0, 100), std::string("KRP9")}) {
    source_.precompiled = bytes;
    LogCapture log;
    EXPECT_EQ(compilations_of(source_), 1);
    EXPECT_EQ(log.count("no precompiled"), 1);
  }
}

TEST_P(Precompiling, IsDoneByTheBuild) {
  if (device().backend() != Backend::vulkan) GTEST_SKIP() << "the build makes only SPIR-V";
  if (kernel_sources({"precompiled", "scale"}).at(0).precompiled.empty())
    GTEST_SKIP() << "the command is not built";
  const std::int64_t before = stats().compilations;
  const Tensor x = Tensor::from(std::vector{1, 2}, device());
  get_kernel({"precompiled", "scale", DType::i32}, device()).launch(Items{2}, x, 2);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(3, 6));
  EXPECT_EQ(stats().compilations, before);
}

KERNELRY_TEST_ON_EVERY_GPU(Precompiling);

TEST(Precompile, RefusesWhatItCannotMake) {
  EXPECT_ERROR(invalid_argument, "not to opencl",
               precompile(add_to_source(), {.targets = {Language::opencl}}));
  EXPECT_ERROR(invalid_argument, "portable source", precompile({.language = Language::glsl}));
  EXPECT_ERROR(compile_failed, "", precompile({.source = "kernel broken("}));
}

}  // namespace
}  // namespace kernelry
