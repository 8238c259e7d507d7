#include "backends/cuda/api.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/helpers.hpp"
#include "support/child_program.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

KernelSource cuda_source(const char* text, const char* parameters, const char* entry_point = "k") {
  return {.source = text,
          .language = Language::cuda,
          .entry_point = entry_point,
          .workgroup_size = {1},
          .parameters = parameters};
}

class CudaCompiler : public testing::Test {
protected:
  void SetUp() override {
    try {
      nvrtc_ = &cuda::Nvrtc::find();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const cuda::Nvrtc* nvrtc_ = nullptr;
};

TEST_F(CudaCompiler, GivesACubinAndTheNameOfATemplatesInstance) {
  KernelSource source = cuda_source(
      "#include \"a.h\"\ntemplate <int n> __global__ void k(int* y) { *y = n + A + B; }", "", "k<3>");
  source.headers = {{"a.h", "#define A 1"}};
  source.defines = {{"B", "(1 + 2)"}};
  const cuda::Compiled compiled = nvrtc_->compile(source, 90);
  EXPECT_THAT(compiled.code, StartsWith("\177ELF"));
  EXPECT_EQ(compiled.symbol, "_Z1kILi3EEvPi");
  EXPECT_EQ(nvrtc_->compile(cuda_source("extern \"C\" __global__ void k() {}", ""), 80).symbol, "k");
}

#if __has_include(<mma.h>)
TEST_F(CudaCompiler, FindsTheToolkitsHeaders) {
  const KernelSource source = cuda_source(R"(
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include <mma.h>
    #include <cuda/std/cstdint>
    extern "C" __global__ void k(half* y) {
      nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, half> tile;
      nvcuda::wmma::fill_fragment(tile, __float2half(cuda::std::int8_t(1)));
      nvcuda::wmma::store_matrix_sync(y, tile, 16, nvcuda::wmma::mem_row_major);
    })",
                                          "");
  EXPECT_THAT(nvrtc_->compile(source, 90).code, StartsWith("\177ELF"));
}
#endif

TEST_F(CudaCompiler, GivesPtxForAGpuThatIsNewerThanItself) {
  const KernelSource source = cuda_source("__global__ void k() {}", "");
  EXPECT_THAT(nvrtc_->compile(source, 990).code, HasSubstr(".entry _Z1kv"));
  EXPECT_THAT(emit(add_to_source(), Language::ptx), HasSubstr(".entry add_to"));
  EXPECT_ERROR(backend_not_available, "sm_10", nvrtc_->compile(source, 10));
}

TEST_F(CudaCompiler, ReportsErrorsWithTheirPlace) {
  KernelSource source = cuda_source("\n__global__ void k() { wrong(); }", "");
  source.file_name = "mine.cu";
  EXPECT_ERROR(compile_failed, "mine.cu(2)", nvrtc_->compile(source, 90));
  EXPECT_ERROR(compile_failed, "absent",
               nvrtc_->compile(cuda_source("__global__ void k() {}", "", "absent"), 90));
}

using CudaDevice = DeviceTest;

TEST_P(CudaDevice, LeavesTheCallersContextAsItWas) {
  on_threads(1, [&](int) {
    const Tensor x = filled(1, 1, device());
    add_to(x, 1);
    EXPECT_EQ(x.item<float>(), 2);
    cuda::ContextHandle current = nullptr;
    EXPECT_EQ(cuda::Api::load().context_current(&current), cuda::result::success);
    EXPECT_EQ(current, nullptr);
  });
}

TEST_P(CudaDevice, PassesAnOpaqueValue) {
  const Kernel kernel(cuda_source(R"(struct alignas(64) Map { unsigned long long words[16]; };
                                     __global__ void k(long long* y, bool on, const Map map) { *y = map.words[15] + on; })",
                                  "out i64 y[], bool on, u64 map[16]"),
                      device());
  std::array<std::uint64_t, 16> map{};
  map.back() = 41;
  const Tensor y = Tensor::empty({}, DType::i64, device());
  kernel.launch(Items{1}, y, true, map);
  EXPECT_EQ(y.item<std::int64_t>(), 42);
}

TEST_P(CudaDevice, LaunchesClusters) {
  if (!detail::DeviceState::of(device()).driver().limits.has_clusters)
    GTEST_SKIP() << "the GPU has no clusters";
  const Kernel kernel(cuda_source(R"(__global__ void k(int* y) {
                                       asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(y[blockIdx.x])); })",
                                  "out i32 y[]"),
                      device());
  const Tensor y = Tensor::empty({4}, DType::i32, device());
  const KernelArgument argument(y);
  const std::span<const KernelArgument> arguments(&argument, 1);
  kernel.launch(LaunchConfig{.size = Groups{4}, .cluster_size = {2}}, arguments);
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(0, 1, 0, 1));
  EXPECT_ERROR(invalid_argument, "clusters of 3",
               kernel.launch(LaunchConfig{.size = Groups{4}, .cluster_size = {3}}, arguments));
}

const ChildProgram lose_device("lose_device", [](const std::string& name) {
  const Device device = Device::open(name);
  const Tensor x = filled(1, 0, device);
  Kernel(cuda_source("__global__ void k(float* p) { *p = 1; }", "u64 p"), device).launch(Items{1}, 0);
  const auto is_lost = [](const std::function<void()>& action) {
    return fails_with(action, ErrorCode::device_lost, "CUDA_ERROR_ILLEGAL_ADDRESS");
  };
  return is_lost([&] { device.synchronize(); }) && is_lost([&] { filled(1, 0, device); }) ? 0 : 1;
});

TEST_P(CudaDevice, IsLostWithItsFirstCause) { EXPECT_EQ(lose_device.run(GetParam()), 0); }

KERNELRY_TEST_ON(CudaDevice, test_devices(Backend::cuda));

}  // namespace
}  // namespace kernelry
