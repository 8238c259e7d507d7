#pragma once

#include <cstddef>
#include <cstdint>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Queues a bit-exact copy between views of one shape, dtype and device that do not overlap.
void strided_copy(const Tensor& to, const Tensor& from);

/// A copy in as few dims, and as wide units, as it allows. The last dim is the destination's fastest.
struct CopyPlan {
  /// In bytes: 1, 2, 4, 8 or 16. Sizes and strides count these.
  std::int64_t unit;
  Shape shape;
  Shape to_strides;
  Shape from_strides;
  /// The dim before the last is the source's fastest, so the two are best moved in tiles.
  bool transposes;
};

CopyPlan plan_copy(const Tensor& to, const Tensor& from);

void copy_on_cpu(const CopyPlan& plan, std::byte* to, const std::byte* from);

}  // namespace kernelry
