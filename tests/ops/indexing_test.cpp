#include "ops/values.hpp"

namespace kernelry {
namespace {

using IndexingOps = DeviceTest;

testing::AssertionResult selects(const Tensor& x, int dim, const Tensor& index) {
  const Values values = values_of(x);
  const Values chosen = values_of(index);
  Shape shape = x.shape();
  shape[dim] = index.numel();
  std::vector<std::vector<std::int64_t>> sources;
  for_each_line(x.shape(), dim, [&](std::int64_t, const auto& indices) { sources.push_back(indices); });
  Values expected(sources.size() * chosen.size());
  for_each_line(shape, dim, [&](std::int64_t line, const auto& indices) {
    for (std::size_t i = 0; i < chosen.size(); ++i) expected[indices[i]] = values[sources[line][chosen[i]]];
  });
  return is_close(index_select(x, index, {.dim = dim}), expected, 0);
}

TEST_P(IndexingOps, SelectsSlices) {
  const Tensor index = tensor_of({4, 0, 0, 2}, device(), DType::i64);
  EXPECT_TRUE(selects(sample({5, 64}, device()), 0, index));
  EXPECT_TRUE(selects(sample({3, 5, 7}, device(), DType::f16), 1, index.slice(0, 3, 0, -1)));
  EXPECT_TRUE(
      selects(column_major(sample({3, 5}, device(), DType::u8)), 1, tensor_of({1, 3}, device(), DType::i32)));
  EXPECT_TRUE(selects(misaligned(sample({5, 4}, device(), DType::i64)), 0, index.select(0, 0)));
  EXPECT_TRUE(selects(sample({5, 4}, device()), 0, index.slice(0, 0, 0)));
}

TEST_P(IndexingOps, RefusesABadIndexAndStillWorks) {
  const Tensor x = sample({10, 4}, device());
  for (const std::int64_t bad : {10LL, -1LL, -11LL, (1LL << 32) + 1}) {
    const Tensor index = Tensor::from(std::vector<std::int64_t>{0, bad}, device());
    EXPECT_ERROR(index_out_of_range, "index " + std::to_string(bad), values_of(index_select(x, index)));
  }
  const Tensor first = tensor_of({0}, device(), DType::i64);
  EXPECT_ERROR(index_out_of_range, "index 0", values_of(index_select(x.slice(0, 0, 0), first)));
  EXPECT_ERROR(invalid_argument, "index has shape [1, 1]", index_select(x, first.reshape({1, 1})));
  EXPECT_TRUE(selects(x, 0, first));
}

KERNELRY_TEST_ON_EVERY_DEVICE(IndexingOps);

}  // namespace
}  // namespace kernelry
