// Hand-written kernels, in each device's own language.
#include "runtime/cache/program_cache.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

// y[i] = a * x[i] * FACTOR + BIAS + EXTRA + shift, where the macros come from a header, a define and an
// option.
const std::map<Backend, KernelSource> affine_sources{{Backend::cuda,
                                                      {R"(
#include "factor.h"
__global__ void affine(const float* x, float a, long long shift, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] * FACTOR + BIAS + EXTRA + shift;
})",
                                                       Language::cuda, "affine"}},
                                                     {Backend::opencl,
                                                      {R"(
#include "factor.h"
kernel void affine(global const float* x, float a, long shift, global float* y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] * FACTOR + BIAS + EXTRA + shift;
})",
                                                       Language::opencl, "affine"}},
                                                     {Backend::vulkan,
                                                      {R"(#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#include "factor.h"
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Values { float a; int64_t shift; int n; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < n) y[i] = a * x[i] * FACTOR + BIAS + EXTRA + float(shift);
})",
                                                       Language::glsl}}};

class Native : public DeviceTest {
protected:
  bool is_hip() const { return device().backend() == Backend::hip; }

  KernelSource affine() const {
    KernelSource source = affine_sources.at(is_hip() ? Backend::cuda : device().backend());
    if (is_hip()) source.language = Language::hip;
    source.workgroup_size = {64};
    source.parameters = "in f32 x[], f32 a, i64 shift, out f32 y[], i32 n";
    source.headers = {{"factor.h", "#include \"inner.h\"\n#define FACTOR TEN\n"},
                      {"inner.h", "#define TEN 10\n"}};
    source.defines = {{"BIAS", "(50 + 50)"}};
    source.options = {"-DEXTRA=1000"};
    source.file_name = "affine.src";
    return source;
  }

  void expect_right(const KernelSource& source) const {
    const Tensor y = filled(3, 0, device());
    Kernel(source, device()).launch(Items{3}, ramp({3}, device()), 2, 5, y, 3);
    EXPECT_THAT(y.to_vector<float>(), ElementsAre(1105, 1125, 1145));
  }
};

TEST_P(Native, RunsWithItsHeadersDefinesAndOptions) { expect_right(affine()); }

TEST_P(Native, SeesAViewAtAnyOffset) {
  const Kernel kernel(affine(), device());
  for (const std::int64_t start : {1, 256}) {
    const Tensor x = ramp({300}, device());
    const Tensor y = filled(300, -1, device());
    kernel.launch(Items{2}, x.slice(0, start, 300), 1, 0, y.slice(0, start, 300), 2);
    const float first = 1100.0F + 10.0F * start;
    EXPECT_THAT(y.slice(0, start - 1, start + 3).to_vector<float>(), ElementsAre(-1, first, first + 10, -1));
  }
  kernel.launch(Items{1}, ramp({0}, device()), 1, 0, ramp({4}, device()).slice(0, 4, 4), 0);
}

TEST_P(Native, RunsManyTimesInARow) {
  const Kernel kernel(affine(), device());
  const Tensor x = ramp({64}, device());
  const Tensor y = filled(200 * 64, 0, device());
  for (int i = 0; i < 200; ++i) kernel.launch(Items{64}, x, 0, i, y.slice(0, 64 * i, 64 * i + 64), 64);
  const std::vector<float> values = y.to_vector<float>();
  for (int i = 0; i < 200 * 64; ++i) ASSERT_EQ(values[i], 1100 + i / 64);
}

TEST_P(Native, RunsFromTheDiskCache) {
  KernelSource source = affine();
  source.defines["STORED"] = "1";
  load_or_compile(detail::DeviceState::of(device()), {source, DType::f32, false, "affine"});
  const std::int64_t before = stats().compilations;
  expect_right(source);
  EXPECT_EQ(stats().compilations, before);
}

TEST_P(Native, RunsAsABinary) {
  if (device().backend() == Backend::opencl || is_hip()) {
    EXPECT_ERROR(backend_not_supported, "spirv", Kernel({.language = Language::spirv}, device()));
    return;
  }
  KernelSource source = affine();
  const bool is_cuda = device().backend() == Backend::cuda;
  if (is_cuda) source.source.insert(source.source.find("__global__"), "extern \"C\" ");
  const Language binary = is_cuda ? Language::ptx : Language::spirv;
  source.source = emit(source, binary);
  source.language = binary;
  expect_right(source);
  source.entry_point = "absent";
  EXPECT_ERROR(compile_failed, "absent", Kernel(source, device()));
  source.source.resize(source.source.size() / 8 * 4);
  EXPECT_ERROR(compile_failed, "", Kernel(source, device()));
}

TEST_P(Native, ReportsItsCompilersErrors) {
  KernelSource source = affine();
  source.source += "\nint broken() { return undeclared; }";
  EXPECT_ERROR(compile_failed, "undeclared", Kernel(source, device()));
  EXPECT_ERROR(compile_failed, "affine.src", Kernel(source, device()));
  source = affine();
  source.headers.erase("inner.h");
  EXPECT_ERROR(compile_failed, "inner.h", Kernel(source, device()));
  source = affine();
  source.options.emplace_back("--no-such-option");
  EXPECT_ERROR(compile_failed, "", Kernel(source, device()));
  EXPECT_ERROR(backend_not_supported, "cpu does not run", Kernel(affine(), Device::cpu()));
}

TEST_P(Native, IsRefusedWithTheWrongSignature) {
  if (is_hip()) GTEST_SKIP() << "HIP does not tell a kernel's parameters";
  KernelSource source = affine();
  source.parameters = "in f32 x[]";
  EXPECT_ERROR(compile_failed, "`parameters`", Kernel(source, device()));
}

TEST_P(Native, IsNotSplit) {
  const Tensor x = ramp({1}, device());
  EXPECT_ERROR(invalid_argument, "along axis 1",
               Kernel(affine(), device()).launch(Groups{1, std::int64_t{1} << 32}, x, 1, 0, x, 1));
}

TEST_P(Native, TakesDynamicSharedMemory) {
  const bool is_cuda = device().backend() == Backend::cuda || is_hip();
  const Tensor y = filled(1, 0, device());
  // On CUDA, more than a kernel gets unless it asks.
  const std::size_t bytes = device().properties().shared_memory / 8 * 4;
  const std::array<KernelArgument, 2> arguments{y, bytes / 4 - 1};
  if (device().backend() == Backend::vulkan) {
    const std::array<KernelArgument, 5> all{y, 1, 0, y, 1};
    EXPECT_ERROR(
        backend_not_supported, "dynamic",
        Kernel(affine(), device()).launch(LaunchConfig{Items{1}, 16}, std::span<const KernelArgument>(all)));
    return;
  }
  const Kernel kernel(
      {.source = is_cuda ? R"(__global__ void far(float* y, int i) {
                                                extern __shared__ volatile float tile[]; tile[i] = 4; y[0] = tile[i]; })"
                         : R"(kernel void far(global float* y, int i, volatile local float* tile) {
                                                tile[i] = 4; y[0] = tile[i]; })",
       .language = affine().language,
       .entry_point = "far",
       .workgroup_size = {1},
       .parameters = "out f32 y[], i32 i"},
      device());
  const std::span<const KernelArgument> list(arguments);
  kernel.launch(LaunchConfig{Items{1}, bytes}, list);
  EXPECT_EQ(y.item<float>(), 4);
  EXPECT_ERROR(invalid_argument, "room", kernel.launch(LaunchConfig{Items{1}, 4 * bytes}, list));
}

TEST_P(Native, UsesACallersMemoryAndQueue) {
  backend::Device& driver = detail::DeviceState::of(device()).driver();
  const auto owner = driver.allocate(4);
  void* native = owner->handle ? owner->handle : reinterpret_cast<void*>(owner->address);
  if (device().backend() == Backend::vulkan) {
    EXPECT_ERROR(backend_not_supported, "caller's", driver.borrow_memory(native, 4));
    return;
  }
  if (device().backend() == Backend::opencl) {
    EXPECT_ERROR(invalid_argument, "null", driver.borrow_queue(nullptr));
  }
  const auto staging = driver.allocate_staging(8);
  staging->host[0] = std::byte{7};
  staging->host[4] = std::byte{0};
  const auto queue = driver.make_queue();
  {
    const auto memory = driver.borrow_memory(native, 4);
    const auto borrowed = driver.borrow_queue(queue->native_handle());
    borrowed->copy({memory.get(), 0, 1}, {staging.get(), 0, 1});
  }
  queue->copy({staging.get(), 4, 1}, {owner.get(), 0, 1});
  queue->synchronize();
  EXPECT_EQ(staging->host[4], std::byte{7});
}

KERNELRY_TEST_ON_EVERY_GPU(Native);

}  // namespace
}  // namespace kernelry
