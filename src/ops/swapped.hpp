#pragma once

#include <kernelry/tensor.hpp>

namespace kernelry {

/// A view with two of its dims in each other's places. A scalar stays one.
inline Tensor swapped(const Tensor& x, int first, int second) {
  Shape dims;
  for (int d = 0; d < x.rank(); ++d) dims.push_back(d == first ? second : d == second ? first : d);
  return x.permute(dims);
}

inline Tensor swap_last_two(const Tensor& x) { return swapped(x, x.rank() - 2, x.rank() - 1); }

}  // namespace kernelry
