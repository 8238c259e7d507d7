#pragma once

#include <initializer_list>
#include <vector>

#include <kernelry/dtype.hpp>

namespace kernelry {

class DTypeSet {
public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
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
inline constexpr DTypeSet integers{DType::u8, DType::i32, DType::u32, DType::i64};
inline constexpr DTypeSet reals = floats | integers;
inline constexpr DTypeSet complexes{DType::c32, DType::c64};
inline constexpr DTypeSet booleans{DType::boolean};
inline constexpr DTypeSet any_dtype = floats | integers | complexes | booleans;

}  // namespace kernelry
