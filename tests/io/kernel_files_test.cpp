#include <gmock/gmock.h>

#include <kernelry/registry.hpp>

namespace kernelry {
namespace {

TEST(KernelFiles, AreEmbeddedAsPeopleSaveThem) {
  const KernelId id{"saved", "déjà vu", DType::f32};
  ASSERT_THAT(kernel_sources(id).at(0).source,
              testing::StartsWith("\xEF\xBB\xBF#include \"en tête.kr\"\r\n"));
  const Tensor y = Tensor::empty({1}, DType::f32, Device::cpu());
  get_kernel(id, Device::cpu()).launch(Groups{1}, y);
  EXPECT_EQ(y.item<float>(), 7);
}

}  // namespace
}  // namespace kernelry
