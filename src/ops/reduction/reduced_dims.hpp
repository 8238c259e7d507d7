#pragma once

#include <kernelry/extend/walk.hpp>

namespace kernelry {

/// The dims that a `dim` attribute names: all of them if it is unset.
inline DimSet reduced_dims(const Call& call, const Integers& list, int rank) {
  if (!list.is_set()) return all_dims(rank);
  call.check(list.size() > 0, "dim is an empty list: leave it unset to reduce every dim");
  DimSet dims = 0;
  for (const std::int64_t item : list) {
    const int dim = call.dim(item, rank);
    call.check(!contains(dims, dim), "dim {} names dim {} twice", list, dim);
    dims |= 1U << dim;
  }
  return dims & all_dims(rank);
}

}  // namespace kernelry
