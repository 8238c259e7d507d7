// Bit-exact copies of a view into a contiguous tensor, for the operators that only move pixels. Unlike the
// runtime's strided copy, they write whole packs, however the source's rows lie.
#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {

struct Rearrangement {
  /// Of any strides, and not empty.
  Tensor source;
  /// How many neighbours along a row of the target come from one place of the source's last dim, and how far
  /// apart they are in the source.
  std::int64_t interleaved = 1;
  std::int64_t interleaved_stride = 0;
  /// How much of `fill` goes before and after each dim. If they are empty, none.
  Shape before;
  Shape after;
  /// One element, or absent for zeros.
  Tensor fill;
};

void rearrange(const Rearrangement& rearrangement, const Tensor& target);
/// The source has the target's dims, and the target may be channels-last.
void rearrange_images(Rearrangement from, const Tensor& target);

/// Where to write a result of x's dtype. It is channels-last if x and any `out` are such images, and else
/// contiguous.
inline const Tensor& output_for_images(Call& call, const Tensor& x, const Tensor& out, const Shape& shape) {
  if (x.rank() == 4 && is_channels_last(x) && (!out || is_channels_last(out)))
    return call.output_like(x, out, shape, x.dtype());
  return call.output(out, shape, x.dtype(), Writes::contiguous);
}

}  // namespace kernelry
