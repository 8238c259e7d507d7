#include "backends/vulkan/vulkan.hpp"

#include "backends/vulkan/api.hpp"
#include "core/settings.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using Shader = DeviceTest;

KernelSource glsl(const std::string& text) {
  return {.source = "#version 450\n" + text, .language = Language::glsl, .parameters = "out f32 y[]"};
}

TEST_P(Shader, RunsUnderValidationLayersThatReportAMisuse) {
  if (!vulkan::is_validating() && environment("CI") != "true") GTEST_SKIP() << "the layers are absent or off";
  LogCapture log;
  const vulkan::Instance& vk = vulkan::instance();
  VkPhysicalDeviceProperties2 mislabelled{VK_STRUCTURE_TYPE_APPLICATION_INFO};
  vk.vkGetPhysicalDeviceProperties2(
      vulkan::enumerate<VkPhysicalDevice>(vk.vkEnumeratePhysicalDevices, vk.handle).front(), &mislabelled);
  EXPECT_THAT(vulkan::take_validation_messages(), testing::ElementsAre(testing::HasSubstr("sType")));
  EXPECT_EQ(log.count("Vulkan validation: "), 1);
}

TEST_P(Shader, StatesItsOwnWorkgroupSize) {
  const Kernel kernel(glsl(R"(layout(local_size_x = 2, local_size_y = 3) in;
                              layout(binding = 0) buffer Y { float y[]; };
                              void main() { y[gl_GlobalInvocationID.x] = y.length(); })"),
                      device());
  EXPECT_EQ(kernel.workgroup_size(), (Dim3{2, 3}));
  const Tensor y = filled(6, 0, device());
  kernel.launch(Items{6}, y);
  EXPECT_THAT(y.to_vector<float>(), testing::Each(6));
}

TEST_P(Shader, UsesCooperativeMatricesOnlyWhereTheDeviceHasThem) {
  const KernelSource source = glsl(R"(#extension GL_KHR_memory_scope_semantics : require
    #extension GL_NV_cooperative_matrix : require
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer Y { float y[]; };
    void main() { coopMatStoreNV(fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>(7.0), y, 0, 16, false); })");
  if (!device().properties().has_tensor_cores) {
    EXPECT_ERROR(backend_not_supported, "lacks", Kernel(source, device()));
    return;
  }
  const Tensor y = filled(16 * 16, 0, device());
  Kernel(source, device()).launch(Groups{1}, y);
  EXPECT_THAT(y.to_vector<float>(), testing::Each(7));
}

TEST_P(Shader, BindsOnlyStorageBuffersOfSetZero) {
  const std::string body = "\nlayout(binding = 0) buffer Y { float y[]; }; void main() { y[0] = a; }";
  EXPECT_ERROR(compile_failed, "set 0",
               Kernel(glsl("layout(binding = 1) uniform U { float a; };" + body), device()));
  EXPECT_ERROR(compile_failed, "set 0",
               Kernel(glsl("layout(set = 1, binding = 0) buffer U { float a; };" + body), device()));
  EXPECT_ERROR(backend_not_supported, "too large",
               Kernel(glsl("layout(local_size_x = 8192) in; void main() {}"), device()));
}

KERNELRY_TEST_ON(Shader, test_devices(Backend::vulkan));

}  // namespace
}  // namespace kernelry
