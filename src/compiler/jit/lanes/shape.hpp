// What is known of a number across the lanes of a gang, before the kernel runs.
#pragma once

#include <vector>

#include "compiler/ir/operations.hpp"

namespace kernelry::jit {

using dialect::Op;

/// An integer's least and greatest value. A bound that a double cannot hold exactly is infinite.
struct Range {
  double low = 0;
  double high = 0;

  static Range of(ScalarType type);
  /// Itself if the type holds it, and else the type's, since the value wraps.
  Range in(ScalarType type) const;
  bool contains(Range other) const { return low <= other.low && other.high <= high; }

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is in code that the compiler writes
  friend bool operator==(const Range&, const Range&) = default;
};

/// From the most that is known to the least.
enum class Spread : std::uint8_t {
  /// One scalar serves every lane.
  uniform,
  /// A scalar base, plus a constant offset for each lane. Of a bool, a scalar with a bit for each lane.
  pattern,
  /// A vector, whose lanes may still turn out to be consecutive.
  computed,
  /// A vector that depends on a buffer's data, so that testing for that would not pay.
  scattered,
};

using Offsets = std::vector<std::int64_t>;

/// Offsets stay below 2 to this power, and no more zeros are counted.
inline constexpr int offset_bits = 20;

struct Shape {
  ScalarType type = ScalarType::u32;
  Spread spread = Spread::uniform;
  /// A pattern's. Equal ones have one address.
  const Offsets* offsets = nullptr;
  /// How many of the lowest bits of a uniform integer, or of a pattern's base, are 0.
  int zeros = 0;
  /// Of every lane, even one that is off.
  Range range = Range::of(type);

  bool is_uniform() const { return spread == Spread::uniform; }
  bool has_base() const { return spread <= Spread::pattern; }

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// What holds of both.
Shape joined(const Shape& a, const Shape& b);
/// What holds of a loop's variable, which starts as `before` and is `after` a pass. It gives up early, so
/// that a few tries find a shape that lasts.
Shape widened(const Shape& before, const Shape& after);

/// Of the result of an operation on integers. A comparison's is within [0, 1].
Range range_after(Op op, const Shape& a, const Shape& b);
int zeros_after(Op op, const Shape& a, const Shape& b);

}  // namespace kernelry::jit
