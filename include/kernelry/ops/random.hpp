// Random numbers from Philox4x32-10: the same bits on every device.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct RandomOptions {
  Required<Integers> shape;
  Required<std::int64_t> seed;
  /// Each offset selects a stream of its own.
  Varying<std::int64_t> offset = 0;
  DType dtype = DType::f32;
  /// If unset, out's device or the best one.
  std::optional<Device> device;
  Tensor out;
};

/// Mean 0 and variance 1.
KERNELRY_API Tensor normal(const RandomOptions& options);

}  // namespace kernelry
