#pragma once

#include <kernelry/tensor.hpp>

namespace kernelry {

/// A contiguous tensor as three dims: those before one dim, that dim, and those after it.
struct AroundDim {
  AroundDim(const Shape& shape, int dim) {
    for (int d = 0; d < shape.size(); ++d) (d < dim ? outer : d == dim ? length : inner) *= shape[d];
  }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// The shape with another size for one dim. A scalar stays one.
inline Shape with_size(Shape shape, int dim, std::int64_t size) {
  if (!shape.empty()) shape[dim] = size;
  return shape;
}

/// The shape, with these as its last two sizes.
inline Shape with_plane(Shape shape, std::int64_t height, std::int64_t width) {
  shape[shape.size() - 2] = height;
  shape[shape.size() - 1] = width;
  return shape;
}

/// A view with two of its dims in each other's places. A scalar stays one.
inline Tensor swapped(const Tensor& x, int first, int second) {
  Shape dims;
  for (int d = 0; d < x.rank(); ++d) dims.push_back(d == first ? second : d == second ? first : d);
  return x.permute(dims);
}

inline Tensor swap_last_two(const Tensor& x) { return swapped(x, x.rank() - 2, x.rank() - 1); }

}  // namespace kernelry
