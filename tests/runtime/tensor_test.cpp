#include "runtime/helpers.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;

Tensor host_ramp(const Shape& shape) { return ramp(shape, Device::cpu()); }
std::vector<float> values(const Tensor& tensor) { return tensor.to_vector<float>(); }

TEST(TensorViews, SliceAsPythonDoes) {
  const Tensor x = host_ramp({6});
  EXPECT_THAT(values(x.slice(0, 1, 6, 2)), ElementsAre(1, 3, 5));
  EXPECT_THAT(values(x.slice(-1, -2, 100)), ElementsAre(4, 5));
  EXPECT_THAT(values(x.slice(0, 4, -100, -2)), ElementsAre(4, 2, 0));
  EXPECT_THAT(values(x.slice(0, INT64_MAX, INT64_MIN, INT64_MIN)), ElementsAre(5));
  EXPECT_THAT(values(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX)), ElementsAre(0));
  EXPECT_EQ(x.slice(0, 4, 2).shape(), Shape{0});
  EXPECT_EQ(x.slice(0, 6, 9).numel(), 0);
  EXPECT_ERROR(invalid_argument, "step", x.slice(0, 0, 1, 0));
  EXPECT_ERROR(invalid_argument, "slice: dim 1 is out of range", x.slice(1, 0, 1));
}

TEST(TensorViews, ShareTheirMemory) {
  const Tensor x = host_ramp({2, 3});
  *x.permute({1, 0}).select(0, -1).select(0, 1).data<float>() = 9;
  EXPECT_THAT(values(x), ElementsAre(0, 1, 2, 3, 4, 9));
  EXPECT_EQ(x.select(1, 2).select(0, 1).item<float>(), 9);
  EXPECT_EQ(x.expand({4, 2, 3}).strides(), (Shape{0, 3, 1}));
  EXPECT_EQ(x.size(-1), 3);
}

TEST(TensorViews, ReshapeCopiesOnlyWhereNoViewExists) {
  const Tensor x = host_ramp({4, 6, 4}).slice(2, 0, 2);
  const Tensor view = x.reshape({2, 1, -1, 2, 1});
  EXPECT_EQ(view.shape(), (Shape{2, 1, 12, 2, 1}));
  EXPECT_EQ(view.host_data(), x.host_data());
  EXPECT_EQ(values(view), values(x));
  EXPECT_NE(x.reshape({48}).host_data(), x.host_data());
  EXPECT_EQ(values(x.reshape({4, 4, 3})), values(x));
  EXPECT_EQ(host_ramp({1}).expand({6}).reshape({2, 3}).strides(), (Shape{0, 0}));
  EXPECT_EQ(host_ramp({0, 3}).reshape({3, -1}).shape(), (Shape{3, 0}));
  EXPECT_EQ(host_ramp({1, 1}).reshape({}).item<float>(), 0);
}

TEST(TensorViews, RefuseWhatDoesNotFit) {
  const Tensor x = host_ramp({2, 3});
  EXPECT_ERROR(invalid_argument, "cannot take the shape [4]", x.reshape({4}));
  EXPECT_ERROR(invalid_argument, "reshape", x.reshape({-1, -1}));
  EXPECT_ERROR(invalid_argument, "reshape", x.reshape({0, -1}));
  EXPECT_ERROR(invalid_argument, "each dim", x.permute({0, 0}));
  EXPECT_ERROR(invalid_argument, "each dim", x.permute({0}));
  EXPECT_ERROR(index_out_of_range, "index -3", x.select(0, -3));
  EXPECT_ERROR(invalid_argument, "does not broadcast", x.expand({3, 3}));
  EXPECT_ERROR(invalid_argument, "does not broadcast", x.expand({3}));
  EXPECT_ERROR(invalid_argument, "not one value", x.item<float>());
  EXPECT_ERROR(unsupported_dtype, "cast", x.to_vector<double>());
}

TEST(Tensors, RefuseSizesThatOverflow) {
  const Device cpu = Device::cpu();
  const std::int64_t huge = std::int64_t{1} << 32;
  EXPECT_ERROR(invalid_argument, "negative", Tensor::empty({2, -1}, DType::f32, cpu));
  EXPECT_ERROR(invalid_argument, "overflows", Tensor::empty({huge, huge}, DType::f32, cpu));
  EXPECT_ERROR(invalid_argument, "overflows", Tensor::empty({0, huge, huge}, DType::f32, cpu));
  EXPECT_ERROR(invalid_argument, "overflows", host_ramp({1}).expand({huge, huge}));
  EXPECT_ERROR(unsupported_dtype, "99", Tensor::empty({1}, static_cast<DType>(99), cpu));
  EXPECT_ERROR(invalid_argument, "null", Tensor::from_host(nullptr, {1}, DType::f32, cpu));
}

TEST(Tensors, ThatAreAbsentThrowWhenRead) {
  const Tensor absent;
  EXPECT_FALSE(absent);
  EXPECT_ERROR(invalid_argument, "absent", absent.device());
  EXPECT_ERROR(invalid_argument, "absent", absent.item<float>());
  EXPECT_ERROR(invalid_argument, "absent", absent.to(Device::cpu()));
  EXPECT_ERROR(invalid_argument, "absent", absent.expand({2}));
}

TEST(Views, StayInsideTheirMemory) {
  const Tensor x = host_ramp({8});
  EXPECT_THAT(values(as_strided(x.slice(0, 2, 3), {2, 2}, {4, -1}, 1)), ElementsAre(3, 2, 7, 6));
  EXPECT_ERROR(invalid_argument, "leaves", as_strided(x, {3}, {4}));
  EXPECT_ERROR(invalid_argument, "leaves", as_strided(x, {2}, {-1}));
  EXPECT_ERROR(invalid_argument, "leaves", as_strided(x, {3}, {INT64_MAX}));
  EXPECT_EQ(reinterpret(x, DType::u32, {}, {}, 1).item<std::uint32_t>(), 0x3f800000U);
  EXPECT_ERROR(invalid_argument, "aligned", reinterpret(x.slice(0, 1, 8), DType::f64, {1}, {1}));
  EXPECT_EQ(address_alignment(x), memory_alignment);
  EXPECT_EQ(address_alignment(x.slice(0, 2, 8)), 8U);
}

TEST(Views, KnowTheirOverlaps) {
  const Tensor x = host_ramp({4, 5});
  EXPECT_TRUE(may_overlap(x, x.select(0, 3)));
  EXPECT_FALSE(may_overlap(x.select(0, 2), x.select(0, 3)));
  EXPECT_FALSE(may_overlap(x, x.slice(0, 1, 1)));
  EXPECT_FALSE(may_overlap(x, host_ramp({4, 5})));
  EXPECT_TRUE(same_view(x, x.reshape({20}).reshape({4, 5})));
  EXPECT_FALSE(same_view(x.slice(1, 0, 4), x.slice(1, 0, 4).permute({1, 0})));
  EXPECT_FALSE(overlaps_itself(x.slice(1, 4, -6, -2).permute({1, 0})));
  EXPECT_TRUE(overlaps_itself(x.expand({2, 4, 5})));
  EXPECT_TRUE(overlaps_itself(as_strided(x, {3, 3}, {2, 1})));
}

using TensorOn = DeviceTest;

TEST_P(TensorOn, HoldsEmptyShapesScalarsAndBools) {
  EXPECT_TRUE(values(ramp({0, 3}, device()).permute({1, 0}).to(Device::cpu())).empty());
  EXPECT_EQ(ramp({3}, device()).select(0, 2).item<float>(), 2);
  const std::array flags{true, false, true};
  EXPECT_THAT(Tensor::from(flags, device()).to_vector<bool>(), ElementsAre(true, false, true));
  if (!device().is_cpu()) {
    EXPECT_ERROR(invalid_argument, to_string(device()), ramp({1}, device()).host_data());
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(TensorOn);

}  // namespace
}  // namespace kernelry
