#pragma once

#include "ops/call.hpp"

namespace kernelry {

inline void check_rank(const Call& call, std::string_view name, const Shape& shape, int least) {
  call.check(shape.size() >= least, "{} has shape {}, and must have {} dims or more", name, shape, least);
}

/// The shape, with these as its last two sizes.
inline Shape with_plane(Shape shape, std::int64_t height, std::int64_t width) {
  shape[shape.size() - 2] = height;
  shape[shape.size() - 1] = width;
  return shape;
}

inline std::int64_t scaled_size(const Call& call, std::int64_t size, std::int64_t factor) {
  std::int64_t product = 0;
  call.check(!__builtin_mul_overflow(size, factor, &product), "a size of {} times {} is too large", size,
             factor);
  return product;
}

}  // namespace kernelry
