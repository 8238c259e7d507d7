// Inputs for operators' tests, and comparisons with references in f64.
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include <kernelry/kernelry.hpp>

#include "support/device_test.hpp"

namespace kernelry {

using Values = std::vector<double>;

inline constexpr double inf = INFINITY;
inline constexpr double not_a_number = NAN;

inline Tensor tensor_of(const Values& values, const Shape& shape, Device device, DType dtype = DType::f32) {
  return cast(Tensor::from(values, shape, Device::cpu()), {.dtype = dtype}).to(device);
}

inline Tensor tensor_of(const Values& values, Device device, DType dtype = DType::f32) {
  return tensor_of(values, {std::ssize(values)}, device, dtype);
}

inline Values values_of(const Tensor& tensor) {
  return cast(tensor.to(Device::cpu()), {.dtype = DType::f64}).to_vector<double>();
}

/// Floats in [-2, 2), or integers in [0, 100).
inline Tensor sample(const Shape& shape, Device device, DType dtype = DType::f32) {
  static std::minstd_rand random;
  const Tensor host = Tensor::empty(shape, DType::f64, Device::cpu());
  for (double& value : std::span(host.data<double>(), host.numel())) {
    value = is_floating(dtype) ? random() % 65536 / 16384.0 - 2 : random() % 100;
  }
  return cast(host, {.dtype = dtype}).to(device);
}

/// The same values, with the first dim the fastest in memory.
inline Tensor column_major(const Tensor& tensor) {
  Shape reversed;
  for (int d = tensor.rank() - 1; d >= 0; --d) reversed.push_back(d);
  return tensor.to(Device::cpu()).permute(reversed).contiguous().to(tensor.device()).permute(reversed);
}

/// The same values, contiguous, one element into their memory.
inline Tensor misaligned(const Tensor& tensor) {
  const Tensor room = Tensor::empty({tensor.numel() + 1}, tensor.dtype(), tensor.device());
  Tensor view = room.slice(0, 1, room.numel()).reshape(tensor.shape());
  view.copy_from(tensor);
  return view;
}

/// Relative, with as much again absolute.
inline double tolerance_of(DType dtype) {
  if (dtype == DType::f16) return 1e-3;
  if (dtype == DType::bf16) return 8e-3;
  return dtype == DType::f32 ? 2e-6 : dtype == DType::f64 ? 1e-13 : 0;
}

/// `scale` is the size of the terms that the results were made from.
inline testing::AssertionResult is_close(const Tensor& tensor, const Values& expected, double scale = 1) {
  const Values actual = values_of(tensor);
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << "has " << to_string(tensor.shape());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double bound = tolerance_of(tensor.dtype()) * (scale + std::abs(expected[i]));
    const bool matches = std::isfinite(expected[i]) ? std::abs(actual[i] - expected[i]) <= bound
                         : std::isnan(expected[i])  ? std::isnan(actual[i])
                                                    : actual[i] == expected[i];
    if (!matches) {
      return testing::AssertionFailure() << to_string(tensor.dtype()) << ' ' << to_string(tensor.shape())
                                         << " has " << actual[i] << " at " << i << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

/// Calls visit(the number of a line along the dim, the flat indices of its elements).
template <class Visit>
void for_each_line(const Shape& shape, int dim, Visit visit) {
  std::int64_t outer = 1;
  std::int64_t inner = 1;
  for (int d = 0; d < shape.size(); ++d) (d < dim ? outer : inner) *= d == dim ? 1 : shape[d];
  std::vector<std::int64_t> indices(shape[dim]);
  for (std::int64_t line = 0; line < outer * inner; ++line) {
    for (std::int64_t i = 0; i < shape[dim]; ++i)
      indices[i] = (line / inner * shape[dim] + i) * inner + line % inner;
    visit(line, indices);
  }
}

}  // namespace kernelry
