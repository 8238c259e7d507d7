#pragma once

#include "engines/walk.hpp"

namespace kernelry {

/// Of the equal values that a broadcast makes along the dims, only the first.
inline Tensor without_repeats(Tensor x, DimSet dims) {
  for (int d = 0; d < x.rank(); ++d) {
    if (contains(dims, d) && x.strides()[d] == 0) x = x.slice(d, 0, 1);
  }
  return x;
}

}  // namespace kernelry
