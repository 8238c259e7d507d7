// Indexing. An index below 0 or past the end is index_out_of_range, by the next read or synchronize.
#pragma once

#include <vector>

#include <kernelry/attributes.hpp>

namespace kernelry {

struct GatherOptions {
  Required<std::int64_t> dim;
  Tensor out;
};

/// The elements of x that the index names along dim. The result has the index's shape.
KERNELRY_API Tensor gather(const Tensor& x, const Tensor& index, const GatherOptions& options);
/// x with the elements of src put, or added, where the index names along dim.
KERNELRY_API Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& src,
                            const GatherOptions& options);
KERNELRY_API Tensor scatter_add(const Tensor& x, const Tensor& index, const Tensor& src,
                                const GatherOptions& options);

struct IndexOptions {
  std::int64_t dim = 0;
  Tensor out;
};

/// The slices of x along dim that index[N] names.
KERNELRY_API Tensor index_select(const Tensor& x, const Tensor& index, const IndexOptions& options = {});

/// x with the slices of src put, or added, where index[N] names along dim.
KERNELRY_API Tensor index_copy(const Tensor& x, const Tensor& index, const Tensor& src,
                               const IndexOptions& options = {});
KERNELRY_API Tensor index_add(const Tensor& x, const Tensor& index, const Tensor& src,
                              const IndexOptions& options = {});

/// As NumPy's x[:, ..., i, j]: the indices broadcast together, and name places in the dims from `dim` on,
/// which their shape replaces. A negative one counts from the end.
KERNELRY_API Tensor index(const Tensor& x, const std::vector<Tensor>& indices,
                          const IndexOptions& options = {});

struct IndexPutOptions {
  std::int64_t dim = 0;
};

/// Assigns to what `index` would read, in place. The values broadcast, and of repeated places the last wins.
/// If any index is bad, nothing is written.
KERNELRY_API Tensor index_put(const Tensor& x, const Tensor& values, const std::vector<Tensor>& indices,
                              const IndexPutOptions& options = {});

/// The i64 coordinates of the values that are not zero, as [count, dims]. These two wait for the count.
KERNELRY_API Tensor nonzero(const Tensor& x, const OutputOptions& options = {});
/// The values where the mask is true, as a vector. The two broadcast.
KERNELRY_API Tensor masked_select(const Tensor& x, const Tensor& mask, const OutputOptions& options = {});

/// Bit for bit.
KERNELRY_API Tensor copy(const Tensor& x, const OutputOptions& options = {});

struct SliceOptions {
  /// Each has one integer for each dim.
  Required<Integers> start;
  Required<Integers> length;
  Tensor out;
};

/// A copy of a box of x. Tensor::slice gives a view.
KERNELRY_API Tensor slice(const Tensor& x, const SliceOptions& options);

struct SetSliceOptions {
  /// One integer for each dim.
  Required<Integers> start;
  Tensor out;
};

/// x with src in place of the box at `start`.
KERNELRY_API Tensor set_slice(const Tensor& x, const Tensor& src, const SetSliceOptions& options);

/// The rows of w[V, D] that an index of any shape names.
KERNELRY_API Tensor embedding(const Tensor& w, const Tensor& index, const OutputOptions& options = {});

struct EmbeddingBackwardOptions {
  Required<std::int64_t> num_embeddings;
  Tensor out;
};

KERNELRY_API Tensor embedding_backward(const Tensor& g, const Tensor& index,
                                       const EmbeddingBackwardOptions& options);

}  // namespace kernelry
