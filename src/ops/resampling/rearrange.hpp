// Bit-exact copies of a view into a contiguous tensor, for the operators that only move pixels. Unlike the
// runtime's strided copy, they write whole packs, however the source's rows lie.
#pragma once

#include <kernelry/extend/call.hpp>

namespace kernelry {

struct Rearrangement {
  /// Of any strides, and on the call's device.
  Tensor source;
  /// How many neighbours along a row of the target come from one place of the source's last dim, and how far
  /// apart they are in the source.
  std::int64_t interleaved = 1;
  std::int64_t interleaved_stride = 0;
  /// How much of `fill` goes before and after each dim. If they are empty, none.
  Shape before;
  Shape after;
  /// One element, on the CPU.
  Tensor fill;
};

void rearrange(const Call& call, const Rearrangement& rearrangement, const Tensor& target);

}  // namespace kernelry
