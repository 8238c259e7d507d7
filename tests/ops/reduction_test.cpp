#include "ops/values.hpp"

namespace kernelry {
namespace {

using ReductionOps = DeviceTest;

testing::AssertionResult sums(const Tensor& x, const Integers& dims, const Tensor& out = {}) {
  Shape shape = x.shape();
  Values values = values_of(x);
  double count = 1;
  for (const std::int64_t dim : dims) {
    Values totals;
    for_each_line(shape, dim, [&](std::int64_t, const auto& indices) {
      totals.push_back(0);
      for (const std::int64_t i : indices) totals.back() += values[i];
    });
    count *= std::exchange(shape[dim], 1);
    values = totals;
  }
  return is_close(sum(x, {.dim = dims, .out = out}), values,
                  item_size(x.dtype()) == 2 ? 1 : std::sqrt(count));
}

testing::AssertionResult finds_greatest(const Tensor& x, int dim) {
  const Values values = values_of(x);
  Values expected;
  for_each_line(x.shape(), dim, [&](std::int64_t, const auto& indices) {
    const auto less = [&](std::int64_t a, std::int64_t b) { return values[a] < values[b]; };
    expected.push_back(std::max_element(indices.begin(), indices.end(), less) - indices.begin());
  });
  return is_close(argmax(x, {.dim = dim}), expected);
}

TEST_P(ReductionOps, SumsRows) {
  for (const std::int64_t count : {0, 1, 5, 4096, 300001}) EXPECT_TRUE(sums(sample({count}, device()), 0));
  EXPECT_TRUE(sums(sample({1100, 67}, device()), 1));
  EXPECT_TRUE(sums(sample({3, 70001}, device(), DType::bf16), 1));
  EXPECT_TRUE(sums(sample({6, 5, 7, 9}, device(), DType::f64), {0, 2, 3}));
  EXPECT_TRUE(sums(misaligned(sample({3, 50}, device())), 1, sample({6}, device()).slice(0, 0, 6, 2)));
}

TEST_P(ReductionOps, SumsColumns) {
  EXPECT_TRUE(sums(sample({70, 200}, device()), 0));
  EXPECT_TRUE(sums(sample({300, 2500}, device(), DType::f16), 0));
  EXPECT_TRUE(sums(sample({40000, 3}, device()), 0));
  EXPECT_TRUE(sums(sample({4, 5, 6, 7}, device()), {0, 2}));
  EXPECT_TRUE(sums(column_major(sample({200, 70}, device())), 1));
  EXPECT_TRUE(sums(sample({0, 3}, device()), 0));
  EXPECT_EQ(sum(sample({0, 3}, device()), {.dim = 1}).shape(), Shape{0});
}

TEST_P(ReductionOps, SumAccumulatesWidely) {
  EXPECT_TRUE(is_close(sum(tensor_of(Values(3000, 1), device(), DType::f16)), {3000}, 0));
  EXPECT_EQ(sum(tensor_of(Values(3000, 1), device(), DType::boolean)).item<std::int64_t>(), 3000);
  EXPECT_EQ(sum(tensor_of(Values(9, -2e9), device(), DType::i32)).item<std::int64_t>(), -18'000'000'000);
  const Tensor tenths = tensor_of({0.1}, device()).expand({20'000'000});
  EXPECT_TRUE(is_close(sum(tenths), {2e6}, 0));
}

TEST_P(ReductionOps, ArgmaxFindsTheFirstGreatest) {
  EXPECT_TRUE(finds_greatest(sample({1100, 10}, device()), 1));
  EXPECT_TRUE(finds_greatest(sample({2, 70001}, device(), DType::i32), 1));
  EXPECT_TRUE(finds_greatest(sample({700, 130}, device(), DType::u8), 0));
  const auto flat = [](const Tensor& x) { return argmax(x).item<std::int64_t>(); };
  EXPECT_EQ(flat(tensor_of({1, inf, not_a_number, 3, not_a_number}, device())), 2);
  EXPECT_EQ(flat(tensor_of({-inf, -inf, -inf}, device())), 0);
  EXPECT_EQ(flat(column_major(tensor_of({0, 0, 5, 5, 0, 0}, {2, 3}, device()))), 2);
}

KERNELRY_TEST_ON_EVERY_DEVICE(ReductionOps);

TEST(ReducedDims, AreChecked) {
  const Tensor x = sample({2, 0, 3}, Device::cpu());
  EXPECT_EQ(sum(x, {.dim = {-1, 0}, .keepdim = true}).shape(), (Shape{1, 0, 1}));
  EXPECT_EQ(sum(sample({}, Device::cpu()), {.dim = -1}).shape(), Shape{});
  EXPECT_ERROR(invalid_argument, "names dim 2 twice", sum(x, {.dim = {2, -1}}));
  EXPECT_ERROR(invalid_argument, "empty list", sum(x, {.dim = Shape{}}));
  EXPECT_ERROR(invalid_argument, "sum: ", sum(x, {.dim = 3}));
  EXPECT_ERROR(invalid_argument, "dim 1 has no greatest value", argmax(x));
}

}  // namespace
}  // namespace kernelry
