// Indexing. An index below 0 or past the end is index_out_of_range, by the next read or synchronize.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct IndexOptions {
  std::int64_t dim = 0;
  Tensor out;
};

/// The slices of x along dim that index[N] names.
KERNELRY_API Tensor index_select(const Tensor& x, const Tensor& index, const IndexOptions& options = {});

}  // namespace kernelry
