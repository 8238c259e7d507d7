#pragma once

#include <utility>
#include <vector>

#include <kernelry/kernelry.h>

#include "support/device_test.hpp"

namespace kernelry {

inline testing::AssertionResult has_status(kr_status status, kr_status expected, std::string_view text) {
  const std::string_view message = status == KR_OK ? "" : kr_last_error();
  if (status == expected && message.find(text) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "gave " << kr_status_name(status) << ": " << message;
}

#define ASSERT_OK(...) ASSERT_TRUE(::kernelry::has_status(__VA_ARGS__, KR_OK, ""))
#define EXPECT_OK(...) EXPECT_TRUE(::kernelry::has_status(__VA_ARGS__, KR_OK, ""))
#define EXPECT_STATUS(status, text, ...) EXPECT_TRUE(::kernelry::has_status(__VA_ARGS__, status, text))
#define EXPECT_INVALID(text, ...) EXPECT_STATUS(KR_INVALID_ARGUMENT, text, __VA_ARGS__)

/// Releases the handle that a function wrote to `out()`.
template <class Handle, void (*release)(Handle*)>
class Owned {
public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { release(handle_); }

  Handle** out() { return &handle_; }
  operator Handle*() const { return handle_; }

private:
  Handle* handle_ = nullptr;
};

using CQueue = Owned<kr_queue, kr_queue_release>;
using CEvent = Owned<kr_event, kr_event_release>;
using CTensor = Owned<kr_tensor, kr_tensor_release>;
using CKernel = Owned<kr_kernel, kr_kernel_release>;
using Floats = std::vector<float>;
using Sizes = std::vector<std::int64_t>;

inline kr_value tagged(kr_tag tag, std::int64_t value) { return {tag, 0, {.integer = value}}; }
inline kr_value integer_value(std::int64_t value) { return tagged(KR_TAG_INTEGER, value); }
inline kr_value number_value(double value) { return {KR_TAG_NUMBER, 0, {.number = value}}; }
inline kr_value string_value(const char* value) { return {KR_TAG_STRING, 0, {.string = value}}; }
inline kr_value tensor_value(const kr_tensor* value) { return {KR_TAG_TENSOR, 0, {.tensor = value}}; }
inline kr_value integers_value(const Sizes& values) {
  return {KR_TAG_INTEGERS, static_cast<std::uint32_t>(values.size()), {.integers = values.data()}};
}

inline kr_tensor_info info_of(const kr_tensor* tensor) {
  kr_tensor_info info{sizeof info};
  EXPECT_OK(kr_tensor_get_info(tensor, &info));
  return info;
}

inline Sizes shape_of(const kr_tensor* tensor) {
  const kr_tensor_info info = info_of(tensor);
  return {info.shape, info.shape + info.rank};
}

/// The device, and a queue of its own on it.
class CTest : public DeviceTest {
protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_OK(kr_device_open(GetParam().c_str(), &c_device));
    ASSERT_OK(kr_queue_create(c_device, queue.out()));
    ASSERT_OK(kr_device_open("cpu", &cpu));
    ASSERT_OK(kr_queue_default(cpu, cpu_queue.out()));
  }

  CTensor upload(const Floats& values, const Sizes& shape) const {
    CTensor tensor;
    EXPECT_OK(kr_tensor_from_host(queue, values.data(), KR_F32, shape.size(), shape.data(), tensor.out()));
    return tensor;
  }

  template <class T = float>
  std::vector<T> download(const kr_tensor* tensor) const {
    std::size_t count = 1;
    for (const std::int64_t size : shape_of(tensor)) count *= size;
    std::vector<T> values(count);
    EXPECT_OK(kr_tensor_to_host(queue, tensor, values.data(), count * sizeof(T)));
    return values;
  }

  const kr_device* c_device = nullptr;
  const kr_device* cpu = nullptr;
  CQueue queue;
  CQueue cpu_queue;
};

}  // namespace kernelry
