// Indexing. An index below 0 or past the end is index_out_of_range, by the next read or synchronize.
#pragma once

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
