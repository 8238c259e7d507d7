// Files that release 0.1.0 wrote, on lavapipe, must open in every later one. Never write them again.
#include "io/files.hpp"
#include "ops/values.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

const fs::path samples = fs::path(KERNELRY_TESTS_FOLDER) / "stored/version_1";

class StoredFiles : public DeviceTest {
protected:
  std::vector<float> saxpy(const KernelSource& source) const {
    const Tensor x = Tensor::from(std::vector<float>{1, 2}, device());
    const Tensor y = Tensor::from(std::vector<float>{10, 20}, device());
    Kernel(source, device()).launch(Items{2}, x, y, 2, 2);
    return y.to_vector<float>();
  }

  TemporaryDirectory folder_;
  SettingsGuard own_cache_{[this](Settings& settings) { settings.cache_dir = folder_.text(); }};
  KernelSource source_{.source = contents_of(samples / "saxpy.kr")};
};

TEST_P(StoredFiles, PrecompiledBinariesGiveTheRightResult) {
  source_.precompiled = contents_of(samples / "saxpy.precompiled");
  ASSERT_THAT(source_.precompiled, testing::StartsWith("KRP1"));
  EXPECT_THAT(saxpy(source_), ElementsAre(12, 24));
}

TEST_P(StoredFiles, ACacheEntryIsReadWholeAndServesNoOtherKernel) {
  const std::string name = "f1d42b03f62f9260b268e27f15de76ae.bin";
  fs::create_directory(folder_.path() / "kernels");
  fs::permissions(folder_.path() / "kernels", fs::perms::owner_all);
  fs::copy(samples / name, folder_.path() / "kernels");
  EXPECT_EQ(cache_info().entries, 1U);
  EXPECT_EQ(disk_cache::read({0xf1d42b03f62f9260, 0xb268e27f15de76ae}),
            contents_of(samples / name).substr(40));
  EXPECT_THAT(saxpy(source_), ElementsAre(12, 24));
}

TEST_P(StoredFiles, ARecordWarmsTheCache) {
  if (to_string(device()) != "vulkan:0") GTEST_SKIP() << "the record names vulkan:0";
  // It also has two built-in kernels, which may have changed since.
  EXPECT_GE(warm_cache((samples / "run.record").string()), 1U);
  const Stats before = stats();
  EXPECT_THAT(saxpy(source_), ElementsAre(12, 24));
  EXPECT_EQ(stats().compilations, before.compilations);
}

KERNELRY_TEST_ON_EVERY_DEVICE(StoredFiles);

TEST(StoredTensors, Load) {
  EXPECT_THAT(load_npy(samples / "x.npy").to_vector<float>(), ElementsAre(3, 6));
  const NamedTensors weights = load_safetensors(samples / "weights.safetensors");
  EXPECT_EQ(weights.at("w").dtype(), DType::bf16);
  EXPECT_THAT(values_of(weights.at("w")), ElementsAre(1.5, -2));
  EXPECT_EQ(weights.at("steps").item<std::int64_t>(), 7);
}

}  // namespace
}  // namespace kernelry
