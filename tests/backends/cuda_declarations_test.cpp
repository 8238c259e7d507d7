// Holds our declarations against NVIDIA's headers, where the build found them.
#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

#include <gtest/gtest.h>

#include "backends/cuda/api.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "support/same_call.hpp"

namespace kernelry::cuda {
namespace {

#if CUDA_VERSION >= 12040

#define KERNELRY_TEXT(name) #name

TEST(CudaDeclarations, MatchTheDriversFunctions) {
  // Where the header renames a function, we must ask for the new name. The one exception is kept for old
  // drivers.
#define KERNELRY_COMPARE(member, symbol, parameters)                                                         \
  EXPECT_TRUE(same_call(decltype(Api::member)(), decltype (&::symbol)())) << #symbol;                        \
  EXPECT_TRUE(std::string(#symbol) == KERNELRY_TEXT(symbol) || std::string(#symbol) == "cuEventElapsedTime") \
      << #symbol;
  KERNELRY_CUDA_ENTRY_POINTS(KERNELRY_COMPARE)
  KERNELRY_CUDA_OPTIONAL_ENTRY_POINTS(KERNELRY_COMPARE)
#undef KERNELRY_COMPARE
}

TEST(CudaDeclarations, MatchTheCompilersFunctions) {
#define KERNELRY_COMPARE(member, symbol, result, parameters) \
  EXPECT_TRUE(same_call(decltype(NvrtcApi::member)(), decltype (&::symbol)())) << #symbol;
  KERNELRY_NVRTC_ENTRY_POINTS(KERNELRY_COMPARE)
#define KERNELRY_PREFIX(member, symbol, result, parameters) KERNELRY_COMPARE(member, nvrtc##symbol, , )
  KERNELRY_RTC_ENTRY_POINTS(KERNELRY_PREFIX)
#undef KERNELRY_PREFIX
#undef KERNELRY_COMPARE
}

TEST(CudaDeclarations, MatchTheConstants) {
  EXPECT_SAME(result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_SAME(result::not_found, CUDA_ERROR_NOT_FOUND);
  EXPECT_SAME(result::not_ready, CUDA_ERROR_NOT_READY);
  for (const Result code : {CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_ASSERT,
                            CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_ECC_UNCORRECTABLE,
                            CUDA_ERROR_MPS_CLIENT_TERMINATED, CUDA_ERROR_EXTERNAL_DEVICE}) {
    EXPECT_EQ(std::count(result::sticky.begin(), result::sticky.end(), code), 1);
  }
  EXPECT_SAME(DeviceAttribute::max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME(DeviceAttribute::max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  EXPECT_SAME(DeviceAttribute::max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  EXPECT_SAME(DeviceAttribute::max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  EXPECT_SAME(DeviceAttribute::max_shared_memory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  EXPECT_SAME(DeviceAttribute::warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  EXPECT_SAME(DeviceAttribute::multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_SAME(DeviceAttribute::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_SAME(DeviceAttribute::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_SAME(DeviceAttribute::max_shared_memory_opt_in,
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_SAME(FunctionAttribute::max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME(FunctionAttribute::static_shared_memory, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_SAME(FunctionAttribute::max_dynamic_shared_memory, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_SAME(JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_SAME(JitOption::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_SAME(stream_blocking, CU_STREAM_DEFAULT);
  EXPECT_SAME(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  EXPECT_SAME(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_SAME(map_of_u8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
  EXPECT_SAME(map_of_u16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EXPECT_SAME(map_of_u32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
  EXPECT_SAME(map_of_tf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
  EXPECT_SAME(map_swizzles_128_bytes, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_SAME(map_fetches_256_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  EXPECT_SAME(event_disable_timing, CU_EVENT_DISABLE_TIMING);
  EXPECT_SAME(FunctionAttribute::ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  EXPECT_SAME(LaunchAttribute::overlaps, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  EXPECT_SAME(LaunchAttribute::cluster_size, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
}

TEST(CudaDeclarations, MatchTheLayouts) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value.clusterDim));
  EXPECT_EQ(sizeof(LaunchParameters), sizeof(CUlaunchConfig));
  EXPECT_EQ(offsetof(LaunchParameters, block), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchParameters, shared_memory), offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchParameters, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchParameters, attributes), offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchParameters, attribute_count), offsetof(CUlaunchConfig, numAttrs));
}

#else

TEST(CudaDeclarations, MatchTheHeaders) {
  GTEST_SKIP() << "the headers of CUDA 12.4 or later are not installed";
}

#endif

}  // namespace
}  // namespace kernelry::cuda
