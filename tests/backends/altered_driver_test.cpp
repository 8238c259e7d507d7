// The drivers that are here, with some answers changed to those of other hardware. Each test has a process of
// its own.
#include <numeric>

#include <kernelry/extend/hardware.hpp>

#include "backends/opencl/api.hpp"
#include "backends/vulkan/api.hpp"
#include "ops/values.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"

namespace kernelry {
namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

const ChildProgram with_small_groups("with_small_groups", [](const std::string& limit) {
  static const std::size_t most = std::stoi(limit);
  const_cast<opencl::Api&>(opencl::api()).clGetKernelWorkGroupInfo =
      [](cl_kernel, cl_device_id, cl_kernel_work_group_info, std::size_t, void* value, std::size_t*) {
        *static_cast<std::size_t*>(value) = most;
        return CL_SUCCESS;
      };
  const Device device = Device::open("opencl");
  require(workgroup_limit(device) == static_cast<int>(most), "the limit");
  const std::vector<std::function<Tensor(const Tensor&)>> operators{
      [](const Tensor& x) { return relu(x); },
      [](const Tensor& x) { return softmax(x); },
      [](const Tensor& x) { return sum(x, {.dim = 0}); },
      [](const Tensor& x) { return transpose(x); },
      [](const Tensor& x) { return matmul(x, x, {.transpose_b = true}); },
      [](const Tensor& x) { return real(fft(cast(x, {DType::c32}))); }};
  const Tensor x = sample({70, 2048}, Device::cpu());
  for (const auto& apply : operators) {
    const Tensor expected = apply(x);
    const Tensor error = amax(abs(sub(apply(x.to(device)).to(Device::cpu()), expected)));
    require(error.item<float>() < 1e-5 * amax(abs(expected)).item<float>(), "a result");
  }
  const auto too_large = [&] { Kernel({.source = "kernel k() {}", .workgroup_size = {256}}, device); };
  return fails_with(too_large, ErrorCode::backend_not_supported, "allows it " + limit) ? 0 : 1;
});

const ChildProgram with_many_threads("with_many_threads", [](const std::string&) {
  static std::vector<std::size_t> launches;
  const_cast<opencl::Api&>(opencl::api()).clEnqueueNDRangeKernel = [](auto, auto, auto, auto, auto* size,
                                                                      auto...) {
    launches.push_back(size[0] * size[1] * size[2]);
    return CL_SUCCESS;
  };
  const Kernel kernel({.source = "kernel k() {}", .workgroup_size = {64}}, Device::open("opencl"));
  for (const Groups& groups : {Groups{1 << 28}, Groups{3000, 3000, 50}}) {
    launches.clear();
    kernel.launch(groups);
    const std::size_t total = std::accumulate(launches.begin(), launches.end(), std::size_t{0});
    require(std::cmp_equal(total, 64 * groups.count.product()), "the total");
    require(*std::max_element(launches.begin(), launches.end()) <= UINT32_MAX, "a part");
  }
  return 0;
});

const ChildProgram with_two_gpus("with_two_gpus", [](const std::string&) {
  static const vulkan::Instance real = vulkan::instance();
  static int adapters_seen = 0;
  auto& altered = const_cast<vulkan::Instance&>(vulkan::instance());
  altered.vkEnumeratePhysicalDevices = [](VkInstance instance, std::uint32_t* count,
                                          VkPhysicalDevice* devices) {
    std::uint32_t one = 1;
    if (devices) real.vkEnumeratePhysicalDevices(instance, &one, devices);
    if (devices) devices[1] = devices[0];
    *count = 2;
    return VK_SUCCESS;
  };
  altered.vkGetPhysicalDeviceProperties = [](VkPhysicalDevice device,
                                             VkPhysicalDeviceProperties* properties) {
    real.vkGetPhysicalDeviceProperties(device, properties);
    properties->deviceType =
        adapters_seen++ == 0 ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  };
  require(to_string(Device::open("vulkan")) == "vulkan:1", "the device with no number");
  return to_string(Device::best()) == "vulkan:1" ? 0 : 1;
});

class AlteredDriver : public DeviceTest {
protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFailure() && device().properties().is_gpu)
      GTEST_SKIP() << "it alters a software device";
  }

  const ChildProgram::Environment plain_{{"KERNELRY_CACHE_MAX_MB", "0"}, {"KERNELRY_DEVICE", ""}};
};

using AlteredOpenCl = AlteredDriver;

TEST_P(AlteredOpenCl, GetsSmallerGroupsWhereItsKernelsTakeFewerThreads) {
  EXPECT_EQ(with_small_groups.run("64", plain_), 0);
}

TEST_P(AlteredOpenCl, GetsNoLaunchThatItCannotCount) { EXPECT_EQ(with_many_threads.run("", plain_), 0); }

KERNELRY_TEST_ON(AlteredOpenCl, test_devices(Backend::opencl));

using AlteredVulkan = AlteredDriver;

TEST_P(AlteredVulkan, GivesTheDiscreteGpuOfAHybridLaptop) { EXPECT_EQ(with_two_gpus.run("", plain_), 0); }

KERNELRY_TEST_ON(AlteredVulkan, test_devices(Backend::vulkan));

}  // namespace
}  // namespace kernelry
