// Holds our declarations against AMD's headers, where the build found them.
#if __has_include(<hip/hip_runtime_api.h>) && __has_include(<hip/hiprtc.h>)
#define __HIP_PLATFORM_AMD__
// Or some of the functions have overloads.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif

#include <gtest/gtest.h>

#include "backends/hip/api.hpp"
#include "backends/hip/hiprtc.hpp"
#include "support/same_call.hpp"

namespace kernelry::hip {
namespace {

#if HIP_VERSION_MAJOR >= 5

TEST(HipDeclarations, MatchTheRuntimesFunctions) {
#define KERNELRY_COMPARE(member, symbol) \
  EXPECT_TRUE(same_call(decltype(cuda::Api::member)(), decltype (&::symbol)())) << #symbol;
  KERNELRY_HIP_TWINS(KERNELRY_COMPARE)
#undef KERNELRY_COMPARE
#define KERNELRY_COMPARE(member, symbol, result, parameters) \
  EXPECT_TRUE(same_call(decltype(Runtime::member)(), decltype (&::symbol)())) << #symbol;
  KERNELRY_HIP_ENTRY_POINTS(KERNELRY_COMPARE)
#undef KERNELRY_COMPARE
}

TEST(HipDeclarations, MatchTheCompilersFunctions) {
#define KERNELRY_COMPARE(member, symbol, result, parameters) \
  EXPECT_TRUE(same_call(decltype(HiprtcApi::member)(), decltype (&::symbol)())) << #symbol;
  KERNELRY_HIPRTC_ENTRY_POINTS(KERNELRY_COMPARE)
#define KERNELRY_PREFIX(member, symbol, result, parameters) KERNELRY_COMPARE(member, hiprtc##symbol, , )
  KERNELRY_RTC_ENTRY_POINTS(KERNELRY_PREFIX)
#undef KERNELRY_PREFIX
#undef KERNELRY_COMPARE
}

TEST(HipDeclarations, MatchTheConstants) {
  EXPECT_SAME(cuda::result::success, hipSuccess);
  EXPECT_SAME(cuda::result::out_of_memory, hipErrorOutOfMemory);
  EXPECT_SAME(cuda::result::not_found, hipErrorNotFound);
  EXPECT_SAME(cuda::result::not_ready, hipErrorNotReady);
  for (const Result code :
       {hipErrorIllegalAddress, hipErrorAssert, hipErrorLaunchFailure, hipErrorECCNotCorrectable}) {
    EXPECT_EQ(std::count(cuda::result::sticky.begin(), cuda::result::sticky.end(), code), 1);
  }
  EXPECT_SAME(DeviceAttribute::integrated, hipDeviceAttributeIntegrated);
  EXPECT_SAME(DeviceAttribute::max_grid_x, hipDeviceAttributeMaxGridDimX);
  EXPECT_SAME(DeviceAttribute::max_grid_y, hipDeviceAttributeMaxGridDimY);
  EXPECT_SAME(DeviceAttribute::max_grid_z, hipDeviceAttributeMaxGridDimZ);
  EXPECT_SAME(DeviceAttribute::max_threads_per_block, hipDeviceAttributeMaxThreadsPerBlock);
  EXPECT_SAME(DeviceAttribute::multiprocessor_count, hipDeviceAttributeMultiprocessorCount);
  EXPECT_SAME(DeviceAttribute::max_shared_memory, hipDeviceAttributeMaxSharedMemoryPerBlock);
  EXPECT_SAME(DeviceAttribute::warp_size, hipDeviceAttributeWarpSize);
  EXPECT_SAME(cuda::FunctionAttribute::max_threads_per_block, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME(cuda::FunctionAttribute::static_shared_memory, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_SAME(cuda::JitOption::error_log, hipJitOptionErrorLogBuffer);
  EXPECT_SAME(cuda::JitOption::error_log_size, hipJitOptionErrorLogBufferSizeBytes);
  EXPECT_SAME(cuda::stream_blocking, hipStreamDefault);
  EXPECT_SAME(cuda::stream_non_blocking, hipStreamNonBlocking);
  EXPECT_SAME(cuda::event_disable_timing, hipEventDisableTiming);
  EXPECT_SAME(cuda::capture_relaxed, hipStreamCaptureModeRelaxed);
}

#endif

TEST(HipDeclarations, MatchTheProperties) {
#if HIP_VERSION_MAJOR >= 6
  EXPECT_TRUE(same_call(decltype(Runtime::properties)(), decltype (&::hipGetDevicePropertiesR0600)()));
  EXPECT_EQ(sizeof(Properties), sizeof(hipDeviceProp_tR0600));
  EXPECT_EQ(offsetof(Properties, architecture), offsetof(hipDeviceProp_tR0600, gcnArchName));
#else
  GTEST_SKIP() << "the headers of HIP 6 or later are not installed";
#endif
}

}  // namespace
}  // namespace kernelry::hip
