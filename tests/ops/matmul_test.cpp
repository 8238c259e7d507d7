#include "ops/values.hpp"

namespace kernelry {
namespace {

using MatmulOps = DeviceTest;

/// Of operands that have the result's batch dims.
Values product_of(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const auto [m, k, n] = std::array{a.size(-2), a.size(-1), b.size(-1)};
  const Values as = values_of(a), bs = values_of(b), start = bias ? values_of(bias) : Values(n);
  Values product;
  for (std::int64_t row = 0; row < a.numel() / k; ++row) {
    product.insert(product.end(), start.begin(), start.end());
    double* sums = &product[row * n];
    for (std::int64_t step = 0; step < k; ++step) {
      const double factor = as[row * k + step];
      const double* others = &bs[(row / m * k + step) * n];
      for (std::int64_t column = 0; column < n; ++column) sums[column] += factor * others[column];
    }
  }
  return product;
}

testing::AssertionResult multiplies(const Tensor& a, const Tensor& b, const Tensor& bias = {},
                                    const Tensor& out = {}) {
  const double scale = item_size(a.dtype()) == 2 ? 1 : 2 * std::sqrt(a.size(-1));
  return is_close(matmul(a, b, bias, {.out = out}), product_of(a, b, bias), scale);
}

TEST_P(MatmulOps, TakesAnySize) {
  for (const auto& [m, k, n] :
       {std::array{1, 1, 1}, {64, 32, 128}, {67, 45, 131}, {5, 3000, 7}, {1500, 20, 1410}}) {
    EXPECT_TRUE(multiplies(sample({m, k}, device()), sample({k, n}, device()), sample({n}, device())));
  }
  for (const DType dtype : {DType::f16, DType::f64}) {
    EXPECT_TRUE(multiplies(sample({33, 1100}, device(), dtype), sample({1100, 36}, device(), dtype)));
  }
}

TEST_P(MatmulOps, TakesAnyLayout) {
  const Tensor a = sample({36, 20}, device());
  const Tensor b = sample({20, 72}, device());
  EXPECT_TRUE(is_close(matmul(column_major(a).permute({1, 0}), column_major(b).permute({1, 0}),
                              {.transpose_a = true, .transpose_b = true}),
                       product_of(a, b, {}), 10));
  const Tensor out = column_major(tensor_of(Values(36 * 36, not_a_number), {36, 36}, device()));
  EXPECT_TRUE(multiplies(misaligned(a), b.slice(1, 0, 72, 2), b.select(0, 0).slice(0, 71, 0, -2), out));
}

TEST_P(MatmulOps, BroadcastsBatches) {
  const Tensor a = sample({2, 1, 5, 7}, device());
  const Tensor b = sample({3, 7, 6}, device());
  EXPECT_TRUE(is_close(matmul(a, b), product_of(a.expand({2, 3, 5, 7}), b.expand({2, 3, 7, 6}), {}), 5));
  const Tensor shared = b.select(0, 0);
  EXPECT_TRUE(is_close(matmul(a, shared), product_of(a, shared.expand({2, 1, 7, 6}), {}), 5));
}

TEST_P(MatmulOps, TakesVectorsAndEmptyOperands) {
  const Tensor v = tensor_of({1, 2}, device());
  const Tensor m = tensor_of({1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2}, device());
  EXPECT_EQ(matmul(v, v).shape(), Shape{});
  EXPECT_TRUE(is_close(matmul(v, v), {5}));
  const Tensor out = column_major(sample({2, 2}, device()));
  EXPECT_TRUE(is_close(matmul(m, v, {.out = out}), {5, 11, 17, 23}));
  EXPECT_TRUE(is_close(matmul(v, m), {7, 10, 19, 22}));
  EXPECT_TRUE(is_close(matmul(sample({2, 0}, device()), sample({0, 3}, device())), Values(6, 0)));
  EXPECT_EQ(matmul(sample({0, 2}, device()), m).shape(), (Shape{2, 0, 2}));
}

KERNELRY_TEST_ON_EVERY_DEVICE(MatmulOps);

TEST(MatmulShapes, AreChecked) {
  const auto make = [](const Shape& shape) { return sample(shape, Device::cpu()); };
  EXPECT_ERROR(invalid_argument, "inner sizes 3 and 2 differ", matmul(make({2, 3}), make({2, 3})));
  EXPECT_ERROR(invalid_argument, "do not broadcast", matmul(make({2, 1, 1}), make({3, 1, 1})));
  EXPECT_ERROR(invalid_argument, "scalar", matmul(make({}), make({1})));
  EXPECT_ERROR(invalid_argument, "bias has shape [2], and must have [4]",
               matmul(make({2, 3}), make({3, 4}), make({2})));
  EXPECT_ERROR(invalid_argument, "precision is 'low'", matmul(make({1}), make({1}), {.precision = "low"}));
}

}  // namespace
}  // namespace kernelry
