// The operators on the row engine.
#include "ops/values.hpp"

namespace kernelry {
namespace {

using RowOps = DeviceTest;

Values softmax_of(const Tensor& x, int dim) {
  Values values = values_of(x);
  for_each_line(x.shape(), dim, [&](std::int64_t, const auto& indices) {
    double total = 0;
    for (const std::int64_t i : indices) total += values[i] = std::exp(values[i]);
    for (const std::int64_t i : indices) values[i] /= total;
  });
  return values;
}

testing::AssertionResult normalizes(const Tensor& x, int dim, const Tensor& out = {}) {
  // f16 has a fixed step below 2^-14.
  return is_close(softmax(x, {.dim = dim, .out = out}), softmax_of(x, dim),
                  x.dtype() == DType::f16 ? 1e-4 : 0);
}

TEST_P(RowOps, SoftmaxTakesRowsOfAnyLength) {
  for (const Shape& shape : {Shape{0, 3},
                             {3, 0},
                             {1, 1},
                             {5, 10},
                             {3, 700},
                             {22001, 3},
                             {601, 128},
                             {17, 4096},
                             {67, 1023},
                             {3, 50257},
                             {2, 120000}}) {
    EXPECT_TRUE(normalizes(sample(shape, device()), 1));
  }
  EXPECT_TRUE(normalizes(sample({67, 1001}, device(), DType::bf16), 1));
  EXPECT_TRUE(normalizes(sample({67, 1024}, device(), DType::f16), 1));
  EXPECT_TRUE(normalizes(sample({67, 1001}, device(), DType::f64), 1));
  EXPECT_TRUE(is_close(softmax(sample({}, device())), {1}));
}

TEST_P(RowOps, SoftmaxTakesAnyDimAndLayout) {
  EXPECT_TRUE(normalizes(sample({3, 100, 250}, device()), 1));
  EXPECT_TRUE(normalizes(sample({2100, 33}, device()), 0));
  EXPECT_TRUE(normalizes(sample({4, 5, 6}, device()), 1));
  EXPECT_TRUE(normalizes(misaligned(sample({70, 1000}, device())), 1));
  EXPECT_TRUE(normalizes(sample({70, 1000}, device()), 1, column_major(sample({70, 1000}, device()))));
}

TEST_P(RowOps, SoftmaxTakesMasksAndHugeValues) {
  Values masked(4096, -inf);
  Values expected(4096, 0);
  masked.back() = 0;
  expected.back() = 1;
  EXPECT_TRUE(is_close(softmax(tensor_of(masked, device())), expected, 0));
  const Tensor x = tensor_of({-inf, -inf, 1e30, -1e30, 1, not_a_number, -1e4, -1e4}, {4, 2}, device());
  EXPECT_TRUE(is_close(softmax(x), {not_a_number, not_a_number, 1, 0, not_a_number, not_a_number, 0.5, 0.5}));
}

TEST_P(RowOps, SoftmaxBackward) {
  for (const Shape& shape : {Shape{4, 9}, {130, 513}}) {
    const Tensor g = sample(shape, device());
    const Tensor y = tensor_of(softmax_of(sample(shape, device()), 1), shape, device());
    const Values gs = values_of(g);
    Values dx = values_of(y);
    for_each_line(shape, 1, [&](std::int64_t, const auto& indices) {
      double total = 0;
      for (const std::int64_t i : indices) total += gs[i] * dx[i];
      for (const std::int64_t i : indices) dx[i] *= gs[i] - total;
    });
    EXPECT_TRUE(is_close(softmax_backward(g, y), dx, 1.0 / shape[1]));
  }
}

TEST_P(RowOps, CrossEntropyAndItsGradient) {
  for (const auto& [classes, index] : {std::pair{10, DType::i64}, {20001, DType::i32}}) {
    const Tensor logits = sample({4, classes}, device());
    const Values targets{3, -100, classes - 1.0, 0};
    const Values gs{0.5, 2, -1, 1};
    Values losses;
    Values dx = softmax_of(logits, 1);
    for_each_line(logits.shape(), 1, [&](std::int64_t row, const auto& indices) {
      const bool counts = targets[row] >= 0;
      losses.push_back(counts ? -std::log(dx[indices[targets[row]]]) : 0);
      if (counts) dx[indices[targets[row]]] -= 1;
      for (const std::int64_t i : indices) dx[i] *= counts ? gs[row] : 0;
    });
    const Tensor target = tensor_of(targets, device(), index);
    EXPECT_TRUE(is_close(cross_entropy(logits, target), losses));
    EXPECT_TRUE(is_close(cross_entropy_backward(tensor_of(gs, device()), logits, target), dx, 0));
  }
}

TEST_P(RowOps, CrossEntropyRefusesABadTarget) {
  const Tensor logits = sample({1, 10}, device());
  for (const double bad : {10.0, -1.0, 4294967297.0}) {
    const Tensor target = tensor_of({bad}, device(), DType::i64);
    const std::string text = "index " + std::to_string(std::llround(bad));
    EXPECT_ERROR(index_out_of_range, text, values_of(cross_entropy(logits, target)));
    EXPECT_ERROR(index_out_of_range, text,
                 values_of(cross_entropy_backward(sample({1}, device()), logits, target)));
  }
  EXPECT_ERROR(invalid_argument, "target is f32", cross_entropy(logits, sample({1}, device())));
  EXPECT_ERROR(invalid_argument, "target has shape [2]",
               cross_entropy(logits, sample({2}, device(), DType::i64)));
}

void check_layer_norm(const Tensor& x, const Tensor& w, const Tensor& b) {
  const Tensor g = sample(x.shape(), x.device(), x.dtype());
  const std::int64_t length = w.numel();
  const std::int64_t rows = x.numel() / length;
  const Values xs = values_of(x), ws = values_of(w), gs = values_of(g),
               bs = b ? values_of(b) : Values(length);
  Values y(xs.size()), dx(xs.size()), mean(rows), var(rows), dw(length), db(length);
  for_each_line({rows, length}, 1, [&](std::int64_t row, const auto& indices) {
    for (const std::int64_t i : indices) mean[row] += xs[i] / length;
    for (const std::int64_t i : indices) var[row] += std::pow(xs[i] - mean[row], 2) / length;
    const double scale = 1 / std::sqrt(var[row] + 1e-5);
    const auto unit = [&](std::int64_t i) { return (xs[i] - mean[row]) * scale; };
    double plain = 0;
    double weighted = 0;
    for (const std::int64_t i : indices) {
      y[i] = unit(i) * ws[i % length] + bs[i % length];
      plain += gs[i] * ws[i % length] / length;
      weighted += gs[i] * ws[i % length] * unit(i) / length;
      dw[i % length] += gs[i] * unit(i);
      db[i % length] += gs[i];
    }
    for (const std::int64_t i : indices)
      dx[i] = (gs[i] * ws[i % length] - plain - unit(i) * weighted) * scale;
  });

  const Normalized forward = layer_norm(x, w, b);
  EXPECT_TRUE(is_close(forward.y, y));
  EXPECT_TRUE(is_close(forward.mean, mean));
  EXPECT_TRUE(is_close(forward.var, var));
  const NormGradients backward = layer_norm_backward(g, x, w, forward.mean, forward.var);
  EXPECT_TRUE(is_close(backward.dx, dx));
  EXPECT_TRUE(is_close(backward.dw, dw, std::sqrt(rows)));
  EXPECT_TRUE(is_close(backward.db, db, std::sqrt(rows)));
}

TEST_P(RowOps, LayerNormAndItsGradients) {
  const auto make = [&](const Shape& shape, DType dtype = DType::f32) {
    return sample(shape, device(), dtype);
  };
  check_layer_norm(column_major(make({2, 3, 4, 5})), make({4, 5}), Tensor());
  check_layer_norm(make({300, 256}), make({256}), make({256}));
  check_layer_norm(make({70, 1001}, DType::bf16), make({1001}, DType::bf16), make({1001}, DType::bf16));
  check_layer_norm(make({0, 20}), make({20}), Tensor());
  EXPECT_TRUE(is_close(layer_norm(tensor_of({40000, 40001, 40002, 40003}, device()), make({4})).var, {1.25}));
  EXPECT_ERROR(invalid_argument, "w has shape [3]", layer_norm(make({3, 4}), make({3})));
  EXPECT_ERROR(invalid_argument, "b has shape [3]", layer_norm(make({3, 4}), make({4}), make({3})));
}

KERNELRY_TEST_ON_EVERY_DEVICE(RowOps);

}  // namespace
}  // namespace kernelry
