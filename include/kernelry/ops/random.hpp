// Random numbers from Philox4x32-10: the same bits on every device.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct RandomOptions {
  Required<Integers> shape;
  /// All 64 bits count, so 2^64 - 1 is the same seed or offset as -1.
  Required<std::int64_t> seed;
  /// Each offset selects a stream of its own. A graph records only one that is a tensor.
  Varying<std::int64_t> offset = 0;
  DType dtype = DType::f32;
  /// If unset, out's device or the best one.
  std::optional<Device> device;
  Tensor out;
};

/// Mean 0 and variance 1.
KERNELRY_API Tensor normal(const RandomOptions& options);
/// In [0, 1).
KERNELRY_API Tensor uniform(const RandomOptions& options);
/// -log(-log(u)) for u in (0, 1), so always finite.
KERNELRY_API Tensor gumbel_noise(const RandomOptions& options);

struct RandintOptions {
  Required<Integers> shape;
  std::int64_t low = 0;
  Required<std::int64_t> high;
  Required<std::int64_t> seed;
  Varying<std::int64_t> offset = 0;
  DType dtype = DType::i64;
  std::optional<Device> device;
  Tensor out;
};

/// In [low, high).
KERNELRY_API Tensor randint(const RandintOptions& options);

struct RandpermOptions {
  Required<std::int64_t> n;
  Required<std::int64_t> seed;
  Varying<std::int64_t> offset = 0;
  DType dtype = DType::i64;
  std::optional<Device> device;
  Tensor out;
};

/// The numbers below n, in a random order.
KERNELRY_API Tensor randperm(const RandpermOptions& options);

struct DropoutOptions {
  Required<double> p;
  Required<std::int64_t> seed;
  Varying<std::int64_t> offset = 0;
  Tensor out;
};

/// Drops each element with probability p, and scales the rest by 1 / (1 - p). With the same options, it is
/// its own backward.
KERNELRY_API Tensor dropout(const Tensor& x, const DropoutOptions& options);

struct SampleOptions {
  /// It divides the logits. With 0, the first of the greatest is taken.
  double temperature = 1;
  /// Only so many of the likeliest tokens may be drawn. 0 allows all.
  std::int64_t top_k = 0;
  /// Of those, only the likeliest whose probabilities first reach this sum.
  double top_p = 1;
  std::int64_t seed = 0;
  Varying<std::int64_t> offset = 0;
  Tensor out;
};

/// An i64 token for each row of logits, drawn by their softmax. A row with a NaN, or with nothing but -inf,
/// is invalid_argument.
KERNELRY_API Tensor sample(const Tensor& logits, const SampleOptions& options = {});

}  // namespace kernelry
