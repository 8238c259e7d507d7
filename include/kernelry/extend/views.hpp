// What operators need to know of a tensor's place in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// The number of elements. A negative size, or a count whose bytes overflow, is invalid_argument.
KERNELRY_API std::int64_t checked_numel(const Shape& shape, DType dtype);

/// Row-major.
KERNELRY_API Shape contiguous_strides(const Shape& shape);

/// A dim in [0, rank), where a negative one counts from the end. The error starts with `operation`.
KERNELRY_API int normalize_dim(std::string_view operation, std::int64_t dim, int rank);

/// Drops dims of size 1, and merges neighbours that every operand steps through as one. One dim is left at
/// least. Each operand's strides are rewritten to match.
KERNELRY_API void collapse_dims(Shape& shape, std::span<Shape> strides);

/// Every allocation starts at a multiple of this.
inline constexpr std::size_t memory_alignment = 64;

/// The largest power of two, up to memory_alignment, that divides the first element's address.
KERNELRY_API std::size_t address_alignment(const Tensor& tensor);

/// Whether its elements along the dim are neighbours, in whole packs of `count` that are each aligned to
/// their size. By default a pack is 16 bytes.
KERNELRY_API bool holds_packs(const Tensor& tensor, int dim, std::int64_t count = 0);

/// A view of the same memory, starting `offset` elements from base's first. It must lie inside that memory.
KERNELRY_API Tensor as_strided(const Tensor& base, const Shape& shape, const Shape& strides,
                               std::int64_t offset = 0);

/// The same, reading the bytes as another dtype. Strides and offset count elements of that dtype.
KERNELRY_API Tensor reinterpret(const Tensor& base, DType dtype, const Shape& shape, const Shape& strides,
                                std::int64_t offset = 0);

/// Gives `write` the target if that is contiguous, and otherwise a tensor that is then copied to it.
void write_contiguous(const Tensor& target, const auto& write) {
  if (target.is_contiguous()) return write(target);
  const Tensor result = Tensor::empty(target.shape(), target.dtype(), target.device());
  write(result);
  target.copy_from(result);
}

/// A view of [images, channels, ...] as [images, ..., channels].
KERNELRY_API Tensor channels_moved_last(const Tensor& tensor);

/// Whether that view of a tensor of 4 dims or more is contiguous, and the tensor is not.
inline bool is_channels_last(const Tensor& tensor) {
  return tensor.rank() >= 4 && !tensor.is_contiguous() && channels_moved_last(tensor).is_contiguous();
}

/// False only if the two surely share no byte.
KERNELRY_API bool may_overlap(const Tensor& a, const Tensor& b);

/// Whether each index names the same bytes in both.
KERNELRY_API bool same_view(const Tensor& a, const Tensor& b);

/// For work that is not a launch: the result has been written, and carries any error of the sources.
KERNELRY_API void note_result(const Tensor& result, std::span<const Tensor* const> sources);

/// Whether it lies in memory that a caller shared for reading alone.
KERNELRY_API bool is_read_only(const Tensor& tensor);

/// Whether nothing else, in this library or another, can reach its memory.
KERNELRY_API bool is_sole_view(const Tensor& tensor);

/// False only if the view surely names no element twice. A stride of 0 is the usual way to do so.
KERNELRY_API bool overlaps_itself(const Tensor& tensor);

}  // namespace kernelry
