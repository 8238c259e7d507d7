#pragma once

#include <cmath>
#include <concepts>
#include <initializer_list>
#include <utility>
#include <vector>

#include <kernelry/dtype.hpp>

namespace kernelry {

class DTypeSet {
public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= 1U << static_cast<unsigned>(dtype);
  }

  explicit DTypeSet(const std::vector<DType>& dtypes) {
    for (const DType dtype : dtypes) bits_ |= 1U << static_cast<unsigned>(dtype);
  }

  constexpr bool contains(DType dtype) const {
    return dtype <= all_dtypes.back() && (bits_ >> static_cast<unsigned>(dtype) & 1U) != 0;
  }
  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

  std::vector<DType> list() const {
    std::vector<DType> dtypes;
    for (const DType dtype : all_dtypes) {
      if (contains(dtype)) dtypes.push_back(dtype);
    }
    return dtypes;
  }

private:
  unsigned bits_ = 0;
};

inline constexpr DTypeSet floats{DType::f16, DType::bf16, DType::f32, DType::f64};
inline constexpr DTypeSet integers{DType::i8,  DType::u8,  DType::i16, DType::u16,
                                   DType::i32, DType::u32, DType::i64, DType::u64};
inline constexpr DTypeSet reals = floats | integers;
inline constexpr DTypeSet complexes{DType::c32, DType::c64};
inline constexpr DTypeSet booleans{DType::boolean};
/// They are stored, moved and cast, and no operator computes on them.
inline constexpr DTypeSet byte_floats{DType::f8e4m3, DType::f8e5m2};
inline constexpr DTypeSet any_dtype = floats | byte_floats | integers | complexes | booleans;

/// Of the result of `sum` and `cumsum`.
constexpr DType summed(DType dtype) {
  return is_floating(dtype) || is_complex(dtype) || dtype == DType::u64 ? dtype : DType::i64;
}

/// The values of an integer dtype.
struct IntegerRange {
  constexpr explicit IntegerRange(DType dtype)
      : greatest(UINT64_MAX >> (64 - 8 * item_size(dtype) + !is_unsigned(dtype))),
        least(is_unsigned(dtype) ? 0 : -static_cast<std::int64_t>(greatest) - 1) {}

  bool holds(std::integral auto value) const {
    return std::cmp_greater_equal(value, least) && std::cmp_less_equal(value, greatest);
  }
  /// A double may not hold `greatest`, but it holds the power of two after it.
  bool holds(double value) const {
    return value == std::trunc(value) && value >= static_cast<double>(least) &&
           value < static_cast<double>(greatest) + 1;
  }

  std::uint64_t greatest;
  std::int64_t least;
};

}  // namespace kernelry
