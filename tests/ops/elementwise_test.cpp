#include <numbers>

#include "ops/values.hpp"

namespace kernelry {
namespace {

using testing::ElementsAre;
using ElementwiseOps = DeviceTest;

template <class Function>
Values mapped(const Tensor& a, const Tensor& b, Function function) {
  Values values = values_of(a);
  const Values others = values_of(b.to(Device::cpu()).expand(a.shape()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(values[i], others[i]);
  return values;
}

testing::AssertionResult subtracts(const Tensor& a, const Tensor& b, const Tensor& out = {}) {
  return is_close(sub(a, b, {.out = out}), mapped(a, b, std::minus()));
}

TEST_P(ElementwiseOps, TakesAnyLayout) {
  const auto make = [&](const Shape& shape) { return sample(shape, device()); };
  for (const std::int64_t count : {0, 1, 3, 4, 70001}) EXPECT_TRUE(subtracts(make({count}), make({count})));
  EXPECT_TRUE(subtracts(make({}), make({})));
  EXPECT_TRUE(subtracts(make({0, 3}), make({3})));
  EXPECT_TRUE(subtracts(make({9, 64}), make({64})));
  for (const std::int64_t odd : {3, 61}) EXPECT_TRUE(subtracts(make({90, odd}), make({odd})));
  EXPECT_TRUE(subtracts(make({3, 5, 49}), make({5, 1})));
  EXPECT_TRUE(subtracts(misaligned(make({99})), make({99}).slice(0, 98, -100, -1)));
  EXPECT_TRUE(subtracts(column_major(make({5, 6, 7})), make({5, 1, 7}), column_major(make({5, 6, 7}))));
}

TEST_P(ElementwiseOps, WritesNothingRoundItsOutput) {
  const Tensor room = tensor_of(Values(5 * 24, 7), {5, 24}, device(), DType::f16);
  const Tensor x = sample({3, 19}, device(), DType::f16);
  const Tensor out = room.slice(0, 1, 4).slice(1, 0, 19);
  EXPECT_TRUE(subtracts(x, x, out));
  const Values all = values_of(room);
  EXPECT_EQ(std::count(all.begin(), all.end(), 7), 5 * 24 - 3 * 19);
}

TEST_P(ElementwiseOps, TakesEveryNumericDtype) {
  for (const DType dtype : {DType::bf16, DType::f64, DType::u8, DType::i32, DType::u32, DType::i64}) {
    const Tensor a = sample({37}, device(), dtype);
    const Tensor b = sample({37}, device(), dtype);
    EXPECT_TRUE(is_close(add(a, b), mapped(a, b, std::plus())));
  }
  using Complex = std::complex<float>;
  const Tensor z = Tensor::from(std::vector<Complex>{{1, 2}, {0, -1}, {3, 0}}, device());
  EXPECT_THAT(mul(z, z).to_vector<Complex>(), ElementsAre(Complex(-3, 4), Complex(-1, 0), Complex(9, 0)));
  const Tensor one = Tensor::from(std::vector<std::int64_t>{1}, device());
  EXPECT_EQ(add_scalar(one, {.value = 1LL << 53}).item<std::int64_t>(), (1LL << 53) + 1);
}

TEST_P(ElementwiseOps, DoesArithmeticAsPyTorchDoes) {
  const Tensor a = tensor_of({-2, -2, 0, not_a_number, 3}, device());
  const Tensor b = tensor_of({3, 0.5, 0, 1, not_a_number}, device());
  EXPECT_TRUE(is_close(pow(a, b), {-8, not_a_number, 1, not_a_number, not_a_number}));
  EXPECT_TRUE(is_close(div(a, b), {-2.0 / 3, -4, not_a_number, not_a_number, not_a_number}));
  EXPECT_TRUE(is_close(minimum(a, b), {-2, -2, 0, not_a_number, not_a_number}));
  EXPECT_TRUE(is_close(maximum(a, b), {3, 0.5, 0, not_a_number, not_a_number}));
  EXPECT_TRUE(is_close(relu(a), {0, 0, 0, not_a_number, 3}));
  EXPECT_TRUE(is_close(relu_backward(b, a), {0, 0, 0, 1, not_a_number}));

  const Tensor x = tensor_of({4, -inf}, device());
  EXPECT_TRUE(is_close(sub_scalar(x, {3}), {1, -inf}));
  EXPECT_TRUE(is_close(rsub_scalar(x, {3}), {-1, inf}));
  EXPECT_TRUE(is_close(mul_scalar(x, {1e300}), {inf, -inf}));
  EXPECT_TRUE(is_close(div_scalar(x, {8}), {0.5, -inf}));
  EXPECT_TRUE(is_close(pow_scalar(x, {0.5}), {2, not_a_number}));
  EXPECT_TRUE(is_close(pow_scalar(x, {3}), {64, -inf}));
}

TEST_P(ElementwiseOps, GeluAndItsGradient) {
  const std::map<std::string, double (*)(double)> forms{
      {"none", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {"tanh", [](double x) {
         return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
       }}};
  const Tensor x = sample({200}, device());
  const Tensor g = sample({200}, device());
  const Tensor huge = tensor_of({100, -100, 1e30, -1e30}, device());
  for (const auto& form : forms) {
    const GeluOptions options{.approximate = form.first};
    const auto slope = [&](double at, double by) {
      return by * (form.second(at + 1e-5) - form.second(at - 1e-5)) / 2e-5;
    };
    EXPECT_TRUE(is_close(gelu(x, options), mapped(x, x, [&](double at, double) { return form.second(at); })));
    EXPECT_TRUE(is_close(gelu_backward(g, x, options), mapped(x, g, slope)));
    EXPECT_TRUE(is_close(gelu(huge, options), {100, 0, 1e30, 0}));
    EXPECT_TRUE(is_close(gelu_backward(tensor_of({1, 1, 1, 1}, device()), huge, options), {1, 0, 1, 0}));
  }
}

TEST_P(ElementwiseOps, CastSaturatesFloatsAndWrapsIntegers) {
  const Tensor x = Tensor::from(std::vector<float>{-1.9, 2.9, NAN, 1e20, -INFINITY, 300}, device());
  EXPECT_THAT(cast(x, {DType::i32}).to_vector<int>(), ElementsAre(-1, 2, 0, INT32_MAX, INT32_MIN, 300));
  EXPECT_THAT(cast(x, {DType::i64}).to_vector<std::int64_t>(),
              ElementsAre(-1, 2, 0, INT64_MAX, INT64_MIN, 300));
  EXPECT_THAT(cast(x, {DType::u8}).to_vector<std::uint8_t>(), ElementsAre(0, 2, 0, 255, 0, 255));
  const Tensor whole = Tensor::from(std::vector<std::int64_t>{-5, 0, 1LL << 40}, device());
  EXPECT_THAT(cast(whole, {DType::u32}).to_vector<std::uint32_t>(), ElementsAre(UINT32_MAX - 4, 0, 0));
  EXPECT_THAT(cast(whole, {DType::boolean}).to_vector<bool>(), ElementsAre(true, false, true));
  EXPECT_EQ(cast(whole, {DType::c32}).to_vector<std::complex<float>>()[0], -5.0F);
}

TEST_P(ElementwiseOps, CastRoundsOnceToNearestEven) {
  const Tensor x = Tensor::from(Values{2049, 2051, 2049 + 1e-9, 2051 - 1e-9, 1e300, 1e-300}, device());
  EXPECT_THAT(values_of(cast(x, {DType::f16})), ElementsAre(2048, 2052, 2050, 2050, inf, 0));
  const Tensor whole = Tensor::from(std::vector<int>{(257 << 20) + 1, -(257 << 20), 3}, device());
  EXPECT_THAT(values_of(cast(whole, {DType::bf16})), ElementsAre(258 << 20, -(256 << 20), 3));
}

TEST(Cast, GoesBetweenAnyTwoDtypes) {
  for (const DType from : all_dtypes) {
    const Tensor x = full({.shape = 3, .value = 1, .dtype = from, .device = Device::cpu()});
    for (const DType to : all_dtypes) EXPECT_THAT(values_of(cast(x, {to})), ElementsAre(1, 1, 1));
  }
}

TEST_P(ElementwiseOps, FullFills) {
  for (const DType dtype : {DType::f16, DType::c32, DType::boolean, DType::i64}) {
    EXPECT_EQ(values_of(full({.shape = {3, 7}, .value = 1, .dtype = dtype, .device = device()})),
              Values(21, 1));
  }
}

TEST_P(ElementwiseOps, AdamwFollowsItsDefinition) {
  for (const DType dtype : {DType::f32, DType::bf16}) {
    const Tensor p = sample({5, 9}, device(), dtype);
    const Tensor g = sample({5, 9}, device(), dtype);
    const Tensor m = sample({5, 9}, device());
    const Tensor v = tensor_of(Values(45, 0.25), {5, 9}, device());
    const Values next_m = mapped(m, g, [](double m, double g) { return 0.9 * m + 0.1 * g; });
    const Values next_v = mapped(v, g, [](double v, double g) { return 0.999 * v + 0.001 * g * g; });
    Values next_p = values_of(p);
    for (std::size_t i = 0; i < next_p.size(); ++i) {
      const double spread = std::sqrt(next_v[i] / (1 - 0.999 * 0.999));
      next_p[i] = next_p[i] * (1 - 0.5 * 0.01) - 0.5 * next_m[i] / (1 - 0.9 * 0.9) / (spread + 1e-8);
    }
    EXPECT_TRUE(is_close(adamw_step(p, g, m, v, {.step = 2, .lr = 0.5}), next_p));
    EXPECT_TRUE(is_close(p, next_p));
    EXPECT_TRUE(is_close(m, next_m));
    EXPECT_TRUE(is_close(v, next_v));
    EXPECT_ERROR(invalid_argument, "step is 0", adamw_step(p, g, m, v, {.step = 0}));
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(ElementwiseOps);

}  // namespace
}  // namespace kernelry
