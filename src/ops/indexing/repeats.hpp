#pragma once

#include <kernelry/extend/call.hpp>

namespace kernelry {

inline bool may_repeat(const Tensor& index, int dim) { return index.rank() > 0 && index.size(dim) > 1; }

/// The index with -1 for each entry that is out of range, which it reports, or that a later one along dim
/// repeats. So no two threads of a kernel that follows it write to the same place.
Tensor sift_repeats(const Call& call, const Tensor& index, int dim, std::int64_t size);

}  // namespace kernelry
