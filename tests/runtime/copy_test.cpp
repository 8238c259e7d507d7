#include <cstring>
#include <numeric>
#include <random>

#include <kernelry/extend/views.hpp>

#include "runtime/tensor/strided_copy.hpp"
#include "support/device_test.hpp"
#include "support/ramp.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using Bytes = std::vector<std::uint8_t>;
using View = std::function<Tensor(const Tensor&)>;

Bytes random_bytes(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) byte = random() >> 8;
  return bytes;
}

/// Where an element of a CPU view lies in the memory of its base.
std::ptrdiff_t byte_of(const Tensor& view, const Tensor& base, std::int64_t element) {
  std::int64_t offset = 0;
  for (int dim = view.rank() - 1; dim >= 0; --dim) {
    offset += element % view.shape()[dim] * view.strides()[dim];
    element /= view.shape()[dim];
  }
  const auto start = static_cast<char*>(view.host_data()) - static_cast<char*>(base.host_data());
  return start + offset * static_cast<std::int64_t>(item_size(view.dtype()));
}

class Copy : public DeviceTest {
protected:
  /// Random bytes hold every kind of NaN, and show any write outside the destination.
  void expect_exact(DType dtype, const Shape& to_shape, const View& to, const Shape& from_shape,
                    const View& from) {
    const std::size_t item = item_size(dtype);
    const Bytes source = random_bytes(checked_numel(from_shape, dtype) * item, 1);
    Bytes expected = random_bytes(checked_numel(to_shape, dtype) * item, 2);
    const Tensor target = Tensor::from_host(expected.data(), to_shape, dtype, device());
    to(target).copy_from(from(Tensor::from_host(source.data(), from_shape, dtype, device())));

    const Tensor to_base = Tensor::empty(to_shape, dtype, Device::cpu());
    const Tensor from_base = Tensor::empty(from_shape, dtype, Device::cpu());
    const Tensor to_view = to(to_base);
    const Tensor from_view = from(from_base).expand(to_view.shape());
    for (std::int64_t i = 0; i < to_view.numel(); ++i) {
      std::memcpy(&expected[byte_of(to_view, to_base, i)], &source[byte_of(from_view, from_base, i)], item);
    }
    Bytes actual(expected.size());
    target.to_host(actual.data());
    EXPECT_TRUE(actual == expected) << to_string(dtype);
  }
};

Tensor whole(const Tensor& tensor) { return tensor; }
Tensor transposed(const Tensor& tensor) { return tensor.permute({1, 0}); }

constexpr std::array one_of_each_size{DType::u8, DType::f16, DType::f32, DType::f64, DType::c64};

TEST_P(Copy, KeepsEveryBitOfSteppedViews) {
  for (const DType dtype : one_of_each_size) {
    expect_exact(
        dtype, {41, 64}, [](const Tensor& t) { return t.slice(1, 1, 62, 2); }, {41, 93},
        [](const Tensor& t) { return t.slice(1, 92, 0, -3); });
  }
}

TEST_P(Copy, KeepsEveryBitOfTransposes) {
  for (const DType dtype : one_of_each_size) expect_exact(dtype, {67, 131}, whole, {131, 67}, transposed);
  expect_exact(DType::f32, {67, 131}, transposed, {131, 67}, whole);
}

TEST_P(Copy, TransposesAlignedSquares) {
  for (const DType dtype : {DType::f16, DType::f32}) {
    expect_exact(dtype, {3, 136, 72}, whole, {3, 72, 136}, [](const Tensor& t) {
      return t.permute({0, 2, 1});
    });
  }
}

TEST_P(Copy, TransposesBatches) {
  expect_exact(DType::f32, {3, 9, 5, 70}, whole, {70, 5, 3, 9}, [](const Tensor& t) {
    return t.permute({2, 3, 1, 0});
  });
}

TEST_P(Copy, TakesRowsAtAnyAlignment) {
  for (const std::int64_t start : {0, 1, 2, 4, 8}) {
    const auto columns = [&](const Tensor& t) { return t.slice(1, start, start + 32); };
    expect_exact(DType::f16, {7, 48}, columns, {7, 32}, whole);
    expect_exact(DType::f16, {7, 32}, whole, {7, 48}, columns);
  }
  const auto tail = [](const Tensor& t) { return t.slice(0, 1, 100); };
  expect_exact(DType::u8, {100}, tail, {99}, whole);
}

TEST_P(Copy, TakesEightDims) {
  expect_exact(DType::f32, {2, 3, 2, 3, 2, 3, 2, 3}, whole, {3, 2, 3, 2, 3, 2, 3, 2}, [](const Tensor& t) {
    return t.permute({7, 6, 5, 4, 3, 2, 1, 0});
  });
}

TEST_P(Copy, Broadcasts) {
  expect_exact(DType::f32, {300, 257}, whole, {257}, whole);
  expect_exact(DType::f32, {300, 257}, whole, {300, 1}, whole);
  expect_exact(DType::f32, {300, 257}, whole, {}, whole);
}

TEST_P(Copy, ReadsAnOverlappingSourceFirst) {
  const Tensor x = ramp({5000}, device());
  x.slice(0, 1, 5000).copy_from(x.slice(0, 0, 4999));
  std::vector<float> expected(5000);
  std::iota(expected.begin() + 1, expected.end(), 0.0F);
  EXPECT_EQ(x.to_vector<float>(), expected);

  const Tensor square = ramp({2, 2}, device());
  square.copy_from(transposed(square));
  square.copy_from(square);
  EXPECT_THAT(square.to_vector<float>(), ElementsAre(0, 2, 1, 3));
}

TEST_P(Copy, CrossesDevicesWithAnyStrides) {
  const Tensor there = ramp({2, 3}, device());
  transposed(there).copy_from(ramp({2}, Device::cpu()));
  const Tensor here = ramp({2, 3}, Device::cpu());
  here.slice(0, 1, 2).copy_from(there.select(0, 1));
  EXPECT_THAT(here.to_vector<float>(), ElementsAre(0, 1, 2, 1, 1, 1));

  for (const Device other : Device::all()) {
    EXPECT_THAT(transposed(there).to(other).to_vector<float>(), ElementsAre(0, 1, 0, 1, 0, 1));
  }
}

TEST_P(Copy, RefusesWhatDoesNotFit) {
  const Tensor x = ramp({3}, device());
  EXPECT_ERROR(invalid_argument, "overlaps itself", x.expand({2, 3}).copy_from(ramp({2, 3}, device())));
  EXPECT_ERROR(invalid_argument, "[2] does not broadcast", x.copy_from(ramp({2}, device())));
  EXPECT_ERROR(unsupported_dtype, "cast", x.copy_from(Tensor::empty({3}, DType::i32, device())));
  EXPECT_ERROR(invalid_argument, "absent", x.copy_from(Tensor()));
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(0, 1, 2));
}

TEST_P(Copy, MovesMoreThanTheStagingBuffersHold) {
  Bytes values = random_bytes((std::size_t{13} << 20) + 5, 3);
  const Bytes expected = values;
  const Tensor tensor = Tensor::from(values, device());
  std::memset(values.data(), 0, values.size());
  EXPECT_TRUE(tensor.to_vector<std::uint8_t>() == expected);
}

TEST_P(Copy, KeepsManySmallUploadsApart) {
  std::vector<Tensor> tensors(100);
  for (int i = 0; i < 100; ++i) tensors[i] = Tensor::from(std::vector<int>(30'000, i), device());
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(tensors[i].to_vector<int>() == std::vector<int>(30'000, i)) << i;
}

KERNELRY_TEST_ON_EVERY_DEVICE(Copy);

TEST(CopyPlan, MergesDimsAndWidensUnits) {
  const Tensor to = Tensor::empty({4, 5, 16}, DType::f16, Device::cpu());
  const Tensor from = Tensor::empty({4, 5, 32}, DType::f16, Device::cpu());
  const CopyPlan aligned = plan_copy(to, from.slice(2, 8, 24));
  EXPECT_EQ(aligned.unit, 16);
  EXPECT_EQ(aligned.shape, (Shape{20, 2}));
  EXPECT_EQ(plan_copy(to, from.slice(2, 1, 17)).unit, 2);
  EXPECT_TRUE(plan_copy(to.reshape({20, 16}), transposed(to.reshape({16, 20}))).transposes);
}

}  // namespace
}  // namespace kernelry
