#include "capi/support.hpp"

namespace kernelry {
namespace {

using CDevices = CTest;

TEST(CDeviceNames, NullIsTheBestAndAWrongOneIsRefused) {
  const kr_device* best = nullptr;
  const kr_device* named = nullptr;
  ASSERT_OK(kr_device_open(nullptr, &best));
  ASSERT_OK(kr_device_open(to_string(Device::best()).c_str(), &named));
  EXPECT_EQ(best, named);
  EXPECT_INVALID("abacus", kr_device_open("abacus", &named));
  EXPECT_EQ(best, named);
}

TEST_P(CDevices, AreListed) {
  std::size_t count = 0;
  ASSERT_OK(kr_device_list(nullptr, 0, &count));
  ASSERT_EQ(count, Device::all().size());
  std::vector<const kr_device*> devices(count + 1);
  ASSERT_OK(kr_device_list(devices.data(), count - 1, &count));
  EXPECT_EQ(devices[count - 1], nullptr);
  ASSERT_OK(kr_device_list(devices.data(), devices.size(), &count));
  EXPECT_THAT(devices, testing::Contains(c_device));
  EXPECT_EQ(devices.back(), nullptr);
}

TEST_P(CDevices, TellTheirProperties) {
  kr_device_info info{sizeof info};
  ASSERT_OK(kr_device_get_info(c_device, &info));
  const DeviceProperties& properties = device().properties();
  EXPECT_EQ(info.id, to_string(device()));
  EXPECT_EQ(info.name, properties.name);
  EXPECT_EQ(info.backend, static_cast<int>(device().backend()));
  EXPECT_EQ(info.memory, properties.memory);
  EXPECT_EQ(info.loop_limit, properties.loop_limit);
  EXPECT_EQ(info.max_workgroup_size, properties.max_workgroup_size);
  EXPECT_EQ(info.has_f64, properties.has_f64);
}

TEST_P(CDevices, CountAndTrimTheirMemory) {
  kr_stats idle{sizeof idle}, busy = idle, trimmed = idle;
  ASSERT_OK(kr_device_trim_memory(c_device));
  ASSERT_OK(kr_get_stats(&idle));
  {
    const CTensor x = upload(Floats(1000), {1000});
    ASSERT_OK(kr_get_stats(&busy));
  }
  ASSERT_OK(kr_device_trim_memory(c_device));
  ASSERT_OK(kr_get_stats(&trimmed));
  EXPECT_GE(busy.bytes_in_use, idle.bytes_in_use + 4000);
  EXPECT_EQ(trimmed.bytes_in_use, idle.bytes_in_use);
  EXPECT_EQ(trimmed.bytes_pooled, idle.bytes_pooled);
}

TEST_P(CDevices, OrderQueuesWithEvents) {
  CQueue other;
  CEvent start, end;
  ASSERT_OK(kr_queue_default(c_device, other.out()));
  ASSERT_OK(kr_queue_record(queue, start.out()));
  const CTensor x = upload({1, 2}, {2});
  ASSERT_OK(kr_queue_record(queue, end.out()));
  ASSERT_OK(kr_queue_wait(other, end));
  Floats values(2);
  ASSERT_OK(kr_tensor_to_host(other, x, values.data(), 8));
  EXPECT_EQ(values, Floats({1, 2}));

  kr_event_retain(end);
  kr_event_release(end);
  kr_queue_retain(other);
  kr_queue_release(other);
  std::int32_t done = 0;
  double milliseconds = -1;
  ASSERT_OK(kr_queue_synchronize(other));
  ASSERT_OK(kr_event_synchronize(end));
  ASSERT_OK(kr_event_done(end, &done));
  ASSERT_OK(kr_event_milliseconds(start, end, &milliseconds));
  EXPECT_EQ(done, 1);
  EXPECT_GE(milliseconds, 0);
}

TEST_P(CDevices, WrapANativeQueue) {
  void* native = &native;
  ASSERT_OK(kr_queue_native_handle(queue, &native));
  EXPECT_EQ(native == nullptr, device().is_cpu());
  CQueue wrapped;
  if (device().is_cpu() || device().backend() == Backend::vulkan) {
    EXPECT_STATUS(KR_BACKEND_NOT_SUPPORTED, "", kr_queue_wrap(c_device, native, wrapped.out()));
    return;
  }
  ASSERT_OK(kr_queue_wrap(c_device, native, wrapped.out()));
  void* same = nullptr;
  ASSERT_OK(kr_queue_native_handle(wrapped, &same));
  EXPECT_EQ(same, native);
  float value = 0;
  ASSERT_OK(kr_tensor_to_host(wrapped, upload({7}, {}), &value, sizeof value));
  EXPECT_EQ(value, 7);
}

TEST_P(CDevices, RefuseNulls) {
  CQueue no_queue;
  CEvent event;
  kr_device_info info{sizeof info};
  std::size_t count = 0;
  std::int32_t done = 0;
  double milliseconds = 0;
  void* native = nullptr;
  EXPECT_INVALID("kr_device_open: the output is null", kr_device_open("cpu", nullptr));
  EXPECT_INVALID("devices is null", kr_device_list(nullptr, 1, &count));
  EXPECT_INVALID("device is null", kr_device_get_info(nullptr, &info));
  EXPECT_INVALID("info is null", kr_device_get_info(c_device, nullptr));
  EXPECT_INVALID("device is null", kr_device_trim_memory(nullptr));
  EXPECT_INVALID("device is null", kr_queue_default(nullptr, no_queue.out()));
  EXPECT_INVALID("device is null", kr_queue_create(nullptr, no_queue.out()));
  EXPECT_INVALID("kr_queue_create: the output is null", kr_queue_create(c_device, nullptr));
  EXPECT_INVALID("device is null", kr_queue_wrap(nullptr, nullptr, no_queue.out()));
  EXPECT_INVALID("queue is null", kr_queue_native_handle(nullptr, &native));
  EXPECT_INVALID("queue is null", kr_queue_record(nullptr, event.out()));
  EXPECT_INVALID("event is null", kr_queue_wait(queue, nullptr));
  EXPECT_INVALID("event is null", kr_event_done(nullptr, &done));
  EXPECT_INVALID("event is null", kr_event_synchronize(nullptr));
  EXPECT_INVALID("is null", kr_event_milliseconds(nullptr, nullptr, &milliseconds));
  kr_queue_retain(nullptr);
  EXPECT_FALSE(no_queue);
}

KERNELRY_TEST_ON_EVERY_DEVICE(CDevices);

}  // namespace
}  // namespace kernelry
