// How the elementwise, reduction and row engines step through operands of any strides. walk.kr is the other
// half.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <kernelry/extend/call.hpp>

namespace kernelry {

/// Bit d stands for dim d.
using DimSet = unsigned;

constexpr DimSet all_dims(int rank) { return (1U << rank) - 1; }
constexpr bool contains(DimSet dims, int dim) { return (dims >> dim & 1U) != 0; }

/// The shape without the dims, or with a size of 1 for each.
KERNELRY_API Shape reduced_shape(const Shape& shape, DimSet dims, bool keepdim = false);

/// Tensors over one shape.
class KERNELRY_API Operands {
public:
  static constexpr int capacity = 12;

  Operands(Call& call, const Shape& shape) : call_(call), shape_(shape) {}

  /// Each broadcasts to the shape, or is absent.
  void add(List<TensorRef> tensors) { add_reduced(tensors, 0); }
  /// Each has the shape reduced over the dims, with or without keepdim.
  void add_reduced(List<TensorRef> tensors, DimSet dims);

  const Shape& shape() const { return shape_; }
  int count() const { return count_; }
  const Tensor& operator[](int operand) const { return *tensors_[operand]; }
  /// 0 where the operand is broadcast.
  std::int64_t stride(int operand, int dim) const { return strides_[operand][dim]; }
  /// The least step other than 0 that the operand takes along one of the dims, or the greatest integer.
  std::int64_t least_step(int operand, DimSet dims) const;

private:
  Call& call_;
  const Shape& shape_;
  int count_ = 0;
  std::array<const Tensor*, capacity> tensors_;
  std::array<std::array<std::int64_t, max_rank>, capacity> strides_;
};

/// Each operand's offset, in elements.
using Place = std::array<std::int64_t, Operands::capacity>;

/// Consecutive dims of a Walk, counted through as one.
struct Loop {
  int first;
  int last;
  std::int64_t count;
};

/// Nested dims over the operands. The innermost is the run, which kernels cut into packs.
class KERNELRY_API Walk {
public:
  static constexpr int keep_order = -1;

  explicit Walk(const Operands& operands) : pitch_(operands.count() + 1) {}

  /// Nests the dims inside those so far, in the order of an operand's strides, and merges what it can.
  Loop nest(const Operands& operands, DimSet dims, int order_by);
  void swap(int first_dim, int second_dim);

  int rank() const { return rank_; }
  std::int64_t size(int dim) const { return numbers_[dim * pitch_]; }
  std::int64_t stride(int operand, int dim) const { return numbers_[dim * pitch_ + 1 + operand]; }
  std::int64_t run_length() const { return size(rank_ - 1); }
  std::int64_t run_stride(int operand) const { return stride(operand, rank_ - 1); }

  /// The place moved on by the loop's step number `index`.
  Place advanced(Place place, const Loop& loop, std::int64_t index) const;

  /// Laid out as the dialect's Walk.
  std::span<const std::int64_t> numbers() const { return std::span(numbers_).first(rank_ * pitch_); }

private:
  int pitch_;
  int rank_ = 0;
  /// For each dim, its size and then its strides. Each of two loops may add a dim of size 1.
  std::array<std::int64_t, (max_rank + 2) * (Operands::capacity + 1)> numbers_;
};

/// Which operands move along the run a pack at a time.
///
/// Packs start where the lead operand's memory is aligned, which may be before a run does. So runs of odd
/// lengths move in whole packs too, but for their two ends.
struct KERNELRY_API Packing {
  /// Adjacent elements are neighbours in memory, but cannot move as a pack.
  enum Access { packed, repeated, strided, absent, adjacent };
  enum class Starts { anywhere, aligned };

  /// The most elements of the first `count` operands that fit in 16 bytes, leaving out those with a bit in
  /// `ignored`.
  static int widest(const Operands& operands, const Walk& walk, int count, unsigned ignored = 0);

  /// A bit for each of the first `count` operands that moves along the run and along no other dim, as a
  /// channel's statistics do in channels-last images. A thread that takes several runs reads such an operand
  /// once.
  static unsigned still(const Walk& walk, int count);

  /// For the first `count` operands.
  Packing(const Operands& operands, const Walk& walk, int count, int pack, Starts starts = Starts::anywhere);

  Access access_of(int operand) const { return static_cast<Access>(access >> 3 * operand & 7); }
  void set_access(int operand, Access chosen) {
    access ^= std::int64_t{access_of(operand) ^ chosen} << 3 * operand;
  }

  void set_still(unsigned operands) { access |= std::int64_t{operands} << 3 * Operands::capacity; }

  int pack;
  /// An Access for each operand, in three bits; and then the bits of those that are still.
  std::int64_t access = 0;
  /// -1 where every run starts a pack.
  int lead = -1;
  /// How many packs cover a run.
  std::int64_t slots;
};

/// Of the equal values that a broadcast makes along the dims, only the first.
inline Tensor without_repeats(Tensor x, DimSet dims) {
  for (int d = 0; d < x.rank(); ++d) {
    if (contains(dims, d) && x.strides()[d] == 0) x = x.slice(d, 0, 1);
  }
  return x;
}

}  // namespace kernelry
