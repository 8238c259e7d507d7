#include <atomic>
#include <cstddef>
#include <thread>

#include "capi/support.hpp"

namespace kernelry {
namespace {

using CTensors = CTest;

void count_release(void* count) { ++*static_cast<std::atomic<int>*>(count); }

TEST_P(CTensors, HoldValuesAndTellTheirLayout) {
  const CTensor x = upload({1, 2, 3, 4, 5, 6}, {2, 3});
  const kr_tensor_info info = info_of(x);
  EXPECT_EQ(info.device, c_device);
  EXPECT_EQ(info.dtype, KR_F32);
  EXPECT_EQ(shape_of(x), Sizes({2, 3}));
  EXPECT_EQ(Sizes(info.strides, info.strides + 2), Sizes({3, 1}));
  EXPECT_EQ(download(x), Floats({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(download(upload({7}, {})), Floats({7}));
  EXPECT_EQ(download(upload({}, {0, 3})), Floats());
}

TEST_P(CTensors, HaveViewsThatOutliveThem) {
  CTensor turned, flat, reversed, column, repeated;
  ASSERT_OK(kr_tensor_permute(upload({1, 2, 3, 4, 5, 6}, {2, 3}), 2, Sizes{1, 0}.data(), turned.out()));
  ASSERT_OK(kr_tensor_reshape(queue, turned, 1, Sizes{-1}.data(), flat.out()));
  ASSERT_OK(kr_tensor_slice(flat, 0, 5, 0, -2, reversed.out()));
  ASSERT_OK(kr_tensor_select(turned, 0, -1, column.out()));
  ASSERT_OK(kr_tensor_expand(column, 2, Sizes{2, 2}.data(), repeated.out()));
  EXPECT_EQ(download(flat), Floats({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(download(reversed), Floats({6, 5, 4}));
  EXPECT_EQ(download(repeated), Floats({3, 6, 3, 6}));
}

TEST_P(CTensors, AreCopiedBetweenDevices) {
  CTensor on_host, back;
  ASSERT_OK(kr_tensor_empty(cpu_queue, KR_F32, 2, Sizes{2, 2}.data(), on_host.out()));
  ASSERT_OK(kr_tensor_empty(queue, KR_F32, 2, Sizes{2, 2}.data(), back.out()));
  ASSERT_OK(kr_tensor_copy(queue, on_host, upload({1, 2}, {2})));
  ASSERT_OK(kr_tensor_copy(queue, back, on_host));
  EXPECT_EQ(download(back), Floats({1, 2, 1, 2}));
  if (device().is_cpu()) return;
  Floats values(4);
  EXPECT_INVALID("the queue is on cpu", kr_tensor_copy(cpu_queue, back, back));
  EXPECT_INVALID("the queue is on cpu", kr_tensor_to_host(cpu_queue, back, values.data(), 16));
}

TEST_P(CTensors, WrapNativeMemoryAndReleaseItOnce) {
  const CTensor owner = upload({1, 2, 3, 4, 5}, {5});
  CTensor tail;
  ASSERT_OK(kr_tensor_slice(owner, 0, 1, 5, 1, tail.out()));
  kr_memory memory{sizeof memory};
  ASSERT_OK(kr_tensor_memory(queue, tail, &memory));
  EXPECT_NE(memory.handle, nullptr);
  std::atomic<int> releases = 0;
  memory.release = count_release;
  memory.release_context = &releases;

  kr_tensor* wrapped = nullptr;
  if (device().backend() == Backend::vulkan) {
    EXPECT_STATUS(KR_BACKEND_NOT_SUPPORTED, "cannot use a caller's memory",
                  kr_tensor_wrap(c_device, &memory, KR_U8, 0, nullptr, nullptr, &wrapped));
    EXPECT_EQ(releases, 0);
    return;
  }
  ASSERT_OK(kr_tensor_wrap(c_device, &memory, KR_F32, 2, Sizes{2, 2}.data(), Sizes{1, 2}.data(), &wrapped));
  EXPECT_EQ(download(wrapped), Floats({2, 4, 3, 5}));
  kr_tensor* row = nullptr;
  ASSERT_OK(kr_tensor_select(wrapped, 0, 1, &row));
  kr_tensor_release(wrapped);
  ASSERT_OK(kr_tensor_copy(queue, row, upload({0}, {})));
  EXPECT_EQ(releases, 0);
  kr_tensor_release(row);
  EXPECT_EQ(download(owner), Floats({1, 2, 0, 4, 0}));
  ASSERT_OK(kr_device_trim_memory(c_device));
  EXPECT_EQ(releases, 1);
}

TEST_P(CTensors, RefuseBadInputAndLeaveTheOutput) {
  const CTensor x = upload({1, 2}, {2});
  const Sizes ones(9, 1);
  kr_tensor* out = x;
  EXPECT_INVALID("queue is null", kr_tensor_empty(nullptr, KR_F32, 1, ones.data(), &out));
  EXPECT_INVALID("the output is null", kr_tensor_empty(queue, KR_F32, 1, ones.data(), nullptr));
  EXPECT_INVALID("dtype is 17", kr_tensor_empty(queue, 17, 1, ones.data(), &out));
  EXPECT_INVALID("dtype is 258", kr_tensor_empty(queue, 256 + KR_F32, 1, ones.data(), &out));
  EXPECT_INVALID("dtype is -1", kr_tensor_empty(queue, -1, 1, ones.data(), &out));
  EXPECT_INVALID("rank is 9", kr_tensor_empty(queue, KR_F32, 9, ones.data(), &out));
  EXPECT_INVALID("rank is -1", kr_tensor_empty(queue, KR_F32, -1, ones.data(), &out));
  EXPECT_INVALID("shape is null", kr_tensor_empty(queue, KR_F32, 1, nullptr, &out));
  EXPECT_INVALID("[-2]", kr_tensor_empty(queue, KR_F32, 1, Sizes{-2}.data(), &out));
  EXPECT_STATUS(KR_OUT_OF_MEMORY, "", kr_tensor_empty(queue, KR_U8, 1, Sizes{1LL << 50}.data(), &out));
  EXPECT_INVALID("null", kr_tensor_from_host(queue, nullptr, KR_F32, 1, ones.data(), &out));
  EXPECT_INVALID("memory is null", kr_tensor_wrap(c_device, nullptr, KR_F32, 0, nullptr, nullptr, &out));
  EXPECT_INVALID("cannot take the shape", kr_tensor_reshape(queue, x, 1, ones.data(), &out));
  EXPECT_INVALID("dims is null", kr_tensor_permute(x, 1, nullptr, &out));
  EXPECT_INVALID("tensor is null", kr_tensor_expand(nullptr, 1, ones.data(), &out));
  EXPECT_INVALID("step", kr_tensor_slice(x, 0, 0, 1, 0, &out));
  EXPECT_STATUS(KR_INDEX_OUT_OF_RANGE, "index 2", kr_tensor_select(x, 0, 2, &out));
  EXPECT_EQ(out, x);

  Floats values{-1, -1};
  kr_tensor_info info{sizeof info};
  EXPECT_INVALID("capacity is 7 bytes, and the tensor has 8", kr_tensor_to_host(queue, x, values.data(), 7));
  EXPECT_EQ(values, Floats({-1, -1}));
  EXPECT_INVALID("null", kr_tensor_to_host(queue, x, nullptr, 8));
  EXPECT_INVALID("source is null", kr_tensor_copy(queue, x, nullptr));
  EXPECT_INVALID("tensor is null", kr_tensor_get_info(nullptr, &info));
  EXPECT_INVALID("memory is null", kr_tensor_memory(queue, x, nullptr));
}

KERNELRY_TEST_ON_EVERY_DEVICE(CTensors);

class CHostMemory : public testing::Test {
protected:
  kr_status wrap(std::int64_t size, kr_tensor** tensor) {
    const kr_device* cpu = nullptr;
    EXPECT_OK(kr_device_open("cpu", &cpu));
    return kr_tensor_wrap(cpu, &memory, KR_F32, 1, &size, nullptr, tensor);
  }

  Floats values{1, 2};
  std::atomic<int> releases = 0;
  kr_memory memory{sizeof memory, values.data(), 0, 0, count_release, &releases};
};

TEST_F(CHostMemory, IsReleasedByTheLastThreadToLetGo) {
  kr_tensor* tensor = nullptr;
  ASSERT_OK(wrap(2, &tensor));
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    kr_tensor_retain(tensor);
    threads.emplace_back([&] {
      for (int round = 0; round < 20000; ++round) {
        kr_tensor_retain(tensor);
        kr_tensor_release(tensor);
      }
      EXPECT_EQ(shape_of(tensor), Sizes({2}));
      EXPECT_EQ(releases, 0);
      kr_tensor_release(tensor);
    });
  }
  kr_tensor_release(tensor);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(releases, 1);
}

TEST_F(CHostMemory, IsNotReleasedIfWrappingFails) {
  EXPECT_INVALID("[-2]", wrap(-2, CTensor().out()));
  EXPECT_INVALID("the output is null", wrap(2, nullptr));
  EXPECT_EQ(releases, 0);
}

TEST_F(CHostMemory, HasNoCallbackPastTheEndOfAnOlderStruct) {
  memory.size = offsetof(kr_memory, release);
  EXPECT_OK(wrap(2, CTensor().out()));
  EXPECT_EQ(releases, 0);
}

TEST_F(CHostMemory, MayBeReadOnly) {
  memory.read_only = 1;
  CTensor tensor, zero;
  CQueue queue;
  ASSERT_OK(wrap(2, tensor.out()));
  ASSERT_OK(kr_queue_default(info_of(tensor).device, queue.out()));
  ASSERT_OK(kr_tensor_from_host(queue, Floats{0}.data(), KR_F32, 0, nullptr, zero.out()));
  EXPECT_INVALID("read", kr_tensor_copy(queue, tensor, zero));
  EXPECT_EQ(values, Floats({1, 2}));
  kr_memory place{sizeof place};
  ASSERT_OK(kr_tensor_memory(queue, tensor, &place));
  EXPECT_EQ(place.read_only, 1);
}

}  // namespace
}  // namespace kernelry
