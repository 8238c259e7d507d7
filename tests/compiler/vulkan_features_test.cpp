// Kernels on a Vulkan device that lacks a feature. A device starts once, so each case is a process.
#include <cmath>

#include "compiler/dialect.hpp"
#include "compiler/kernels.hpp"
#include "support/child_program.hpp"

namespace kernelry {
namespace {

using VulkanWithout = DeviceTest;

/// Neighbours write the parts of each word, from inside one word to inside another.
template <class T>
bool moves_narrow_elements(Device device) {
  const std::vector<T> before = counting<T>(259);
  const Tensor x = Tensor::from(before, device);
  Kernel({.source = "kernel k(inout T x[]) { x[global_id(0) + 1] = 3 - x[global_id(0) + 1]; }"}, device,
         dtype_of<T>())
      .launch(Groups{1}, x);
  std::vector<T> expected = before;
  for (int i = 1; i <= 256; ++i) expected[i] = 3 - before[i];
  return x.to_vector<T>() == expected;
}

const ChildProgram narrow_elements("narrow_elements", [](const std::string& name) {
  const Device device = Device::open(name);
  return moves_narrow_elements<std::int8_t>(device) && moves_narrow_elements<std::uint16_t>(device) ? 0 : 1;
});

TEST_P(VulkanWithout, NarrowStorageMovesWords) {
  for (const char* features : {"storageBuffer8BitAccess,uniformAndStorageBuffer8BitAccess",
                               "storageBuffer16BitAccess,uniformAndStorageBuffer16BitAccess"}) {
    EXPECT_EQ(narrow_elements.run(GetParam(), {{"KERNELRY_VULKAN_WITHOUT", features}}), 0) << features;
  }
}

/// Has 1 if 64-bit atomics on a buffer are refused by name, and 2 if those on shared memory are.
const ChildProgram refused_atomics("refused_atomics", [](const std::string& name) {
  const auto is_refused = [&](const std::string& source, std::string_view place) {
    try {
      const Kernel kernel({.source = source}, Device::open(name));
      return false;
    } catch (const Error& error) {
      if (std::string_view(error.what()).find(place) == std::string_view::npos) throw;
      return true;
    }
  };
  return is_refused("kernel k(inout i64 x[]) { atomic_add(x[0], 1); }", "64-bit atomics on a buffer") +
         2 * is_refused("kernel k(out i64 x[]) { shared i64 s; x[0] = atomic_max(s, 1); }",
                        "64-bit atomics on shared memory");
});

TEST_P(VulkanWithout, OneKindOfWideAtomicsRefusesOnlyThat) {
  EXPECT_EQ(refused_atomics.run(GetParam(), {{"KERNELRY_VULKAN_WITHOUT", "shaderBufferInt64Atomics"}}), 1);
  EXPECT_EQ(refused_atomics.run(GetParam(), {{"KERNELRY_VULKAN_WITHOUT", "shaderSharedInt64Atomics"}}), 2);
}

const ChildProgram keeps_nan("keeps_nan", [](const std::string& name) {
  const KernelSource source{.source = "kernel k(out f32 y[], f32 x) { y[0] = x - x; }",
                            .workgroup_size = {1}};
  return std::isnan(results_of<float>(Device::open(name), source, 1, Groups{1}, NAN)[0]) ? 0 : 1;
});

TEST_P(VulkanWithout, F64StillKeepsANan) {
  EXPECT_EQ(keeps_nan.run(GetParam(), {{"KERNELRY_VULKAN_WITHOUT", "shaderFloat64"}}), 0);
  const Target only_f32{.language = Language::glsl, .preserves_special_f32 = true};
  const std::string text =
      dialect::translate({.source = "kernel k(inout f64 y[]) { y[0] -= y[0]; }"}, {.target = only_f32}).text;
  EXPECT_THAT(text, testing::HasSubstr("4461, 32)"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("4461, 64)")));
}

KERNELRY_TEST_ON(VulkanWithout, test_devices(Backend::vulkan));

}  // namespace
}  // namespace kernelry
