#include <atomic>

#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

TEST(WrapHostMemory, SharesAnyStridesAndReleasesOnce) {
  std::vector<float> values{0, 1, 2, 3, 4, 5};
  int releases = 0;
  Tensor x = wrap({values.data(), 5 * sizeof(float)}, {3}, DType::f32, Device::cpu(),
                  {Shape{-2}, [&] { ++releases; }});
  add_scalar(x, {.value = 10, .out = x});
  EXPECT_THAT(values, ElementsAre(0, 11, 2, 13, 4, 15));
  Tensor view = x.slice(0, 0, 1);
  x = {};
  EXPECT_EQ(releases, 0);
  view = {};
  EXPECT_EQ(releases, 1);
}

TEST(WrapHostMemory, RefusesWhatItCannotUseAndLeavesItTheCallers) {
  std::vector<float> values(4);
  int releases = 0;
  const auto attempt = [&](const NativeMemory& memory, const Shape& strides) {
    wrap(memory, {2}, DType::f32, Device::cpu(), {strides, [&] { ++releases; }});
  };
  EXPECT_ERROR(invalid_argument, "null", attempt({}, {1}));
  EXPECT_ERROR(invalid_argument, "aligned", attempt({values.data(), 2}, {1}));
  EXPECT_ERROR(invalid_argument, "strides", attempt({values.data()}, {1, 1}));
  EXPECT_ERROR(invalid_argument, "span more", attempt({values.data()}, {INT64_MAX}));
  EXPECT_EQ(releases, 0);
}

TEST(WrapHostMemory, WritesNothingThatIsReadOnly) {
  std::vector<float> values{1, 2};
  const Tensor x = wrap({.handle = values.data(), .read_only = true}, {2}, DType::f32, Device::cpu());
  EXPECT_ERROR(invalid_argument, "read-only", x.copy_from(add(x, x)));
  EXPECT_ERROR(invalid_argument, "read-only", add(x, x, {.out = x.slice(0, 0, 2)}));
  EXPECT_ERROR(invalid_argument, "read-only", add_to(x, 1));
  EXPECT_THAT(values, ElementsAre(1, 2));
}

/// A tensor's own memory stands in for a caller's.
class Wrap : public DeviceTest {
protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure() || device().backend() != Backend::vulkan) return;
    const Tensor x = filled(1, 0, device());
    EXPECT_ERROR(backend_not_supported, "caller's memory", wrap(native_memory(x), {1}, DType::f32, device()));
    GTEST_SKIP() << "Vulkan wraps no memory";
  }
};

TEST_P(Wrap, HoldsTheMemoryUntilItsWorkIsDone) {
  const Tensor owner = filled(1 << 20, 1, device());
  std::atomic<int> releases = 0;
  add_to(wrap(native_memory(owner.slice(0, 3, 1 << 20)), {(1 << 20) - 3}, DType::f32, device(),
              {.release = [&] { ++releases; }}),
         2);
  device().synchronize();
  EXPECT_EQ(releases, 1);
  EXPECT_THAT(owner.slice(0, 1, 5).to_vector<float>(), ElementsAre(1, 1, 3, 3));
}

TEST_P(Wrap, SeesThatTwoWrapsOverlap) {
  constexpr int count = 100000;
  std::vector<float> values(count + 1);
  for (int i = 0; i <= count; ++i) values[i] = static_cast<float>(i);
  const Tensor owner = Tensor::from(values, device());
  const auto from = [&](int start) {
    return wrap(native_memory(owner.select(0, start)), {count}, DType::f32, device());
  };
  add_scalar(from(0), {.value = 1, .out = from(1)});
  EXPECT_EQ(owner.to_vector<float>(), values);
  mul_scalar(from(0), {.value = 2, .out = from(1)});
  for (int i = 1; i <= count; ++i) values[i] = static_cast<float>(2 * (i - 1));
  EXPECT_EQ(owner.to_vector<float>(), values);
}

TEST_P(Wrap, QueuesOnACallersQueue) {
  if (device().is_cpu()) {
    EXPECT_ERROR(backend_not_supported, "caller's queue", wrap_queue(device(), nullptr));
    return;
  }
  const Queue owner(device());
  const Queue wrapped = wrap_queue(device(), owner.native_handle());
  EXPECT_EQ(wrapped.native_handle(), owner.native_handle());
  const QueueScope first(wrapped);
  const Tensor x = filled(1 << 20, 1, device());
  add_to(x, 2);
  const QueueScope second(owner);
  EXPECT_EQ(x.select(0, -1).item<float>(), 3);
}

KERNELRY_TEST_ON_EVERY_DEVICE(Wrap);

TEST(DtypeParameter, IsTheFirstBufferOfT) {
  EXPECT_EQ(dtype_parameter({.source = "kernel k(in i32 at[], T value, inout strided T x[]) {}"}), 2);
  EXPECT_EQ(
      dtype_parameter({.source = "kernel a(in T x[]) {} kernel b(in f32 x[]) { T y; }", .entry_point = "b"}),
      std::nullopt);
  EXPECT_EQ(dtype_parameter({.language = Language::cuda, .parameters = "i32 n, out T y[]"}), 1);
}

}  // namespace
}  // namespace kernelry
