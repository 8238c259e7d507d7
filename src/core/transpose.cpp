#include "core/transpose.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <kernelry/extend/cpu/streaming.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/transpose.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint32_t;

/// Each round deals the even lanes of neighbouring rows to the upper half, and the odd ones to the lower.
template <int side>
HWY_INLINE void transpose_square(Word* to, std::int64_t to_pitch, const Word* from,
                                 [[maybe_unused]] std::int64_t from_pitch) {
  if constexpr (side == 1) {
    std::memcpy(to, from, sizeof(Word));
  } else {
    const hn::CappedTag<Word, side> d;
    hn::Vec<decltype(d)> rows[2][side];
    int now = 0;
#pragma GCC unroll 16
    for (int r = 0; r < side; ++r) rows[0][r] = hn::LoadU(d, from + r * from_pitch);
#pragma GCC unroll 4
    for (int span = 1; span < side; span *= 2, now ^= 1) {
#pragma GCC unroll 8
      for (int r = 0; r < side / 2; ++r) {
        rows[now ^ 1][r] = ConcatEven(d, rows[now][2 * r + 1], rows[now][2 * r]);
        rows[now ^ 1][side / 2 + r] = ConcatOdd(d, rows[now][2 * r + 1], rows[now][2 * r]);
      }
    }
#pragma GCC unroll 16
    for (int r = 0; r < side; ++r) hn::StoreU(rows[now][r], d, to + r * to_pitch);
  }
}

/// The last square of a row or a column may overlap the one before it.
template <int side = hn::MaxLanes(hn::ScalableTag<Word>())>
void transpose_squares(Word* to, std::int64_t to_pitch, const Word* from, std::int64_t from_pitch,
                       std::int64_t rows, std::int64_t columns) {
  if constexpr (side > 1) {
    if (std::min(rows, columns) < side)
      return transpose_squares<(side > 4 ? side / 2 : 1)>(to, to_pitch, from, from_pitch, rows, columns);
  }
  // The matrix whose rows are further apart is the less likely to be cached, so it is passed in order.
  const bool follows_source = std::abs(from_pitch) >= std::abs(to_pitch);
  const std::int64_t distant_pitch = follows_source ? from_pitch : to_pitch;
  const std::int64_t outer = follows_source ? rows : columns;
  const std::int64_t inner = follows_source ? columns : rows;
  for (std::int64_t i = 0; i < outer; i += side) {
    for (std::int64_t j = 0; j < inner; j += side) {
      const std::int64_t r = std::min(follows_source ? i : j, rows - side);
      const std::int64_t c = std::min(follows_source ? j : i, columns - side);
      const Word* distant = follows_source ? from + r * from_pitch + c : to + c * to_pitch + r;
      for (int next = side; side > 1 && next < 2 * side && i + next < outer; ++next)
        prefetch(distant, next * distant_pitch * std::ptrdiff_t{sizeof(Word)});
      transpose_square<side>(to + c * to_pitch + r, to_pitch, from + r * from_pitch + c, from_pitch);
    }
  }
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void transpose_words(void* to, std::int64_t to_pitch, const void* from, std::int64_t from_pitch,
                     std::int64_t rows, std::int64_t columns) {
  KERNELRY_BEST_TARGET(transpose_squares<>)
  (static_cast<std::uint32_t*>(to), to_pitch, static_cast<const std::uint32_t*>(from), from_pitch, rows,
   columns);
}

}  // namespace kernelry
#endif
