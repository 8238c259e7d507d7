// What the indexing operators share.
#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/shapes.hpp>

namespace kernelry {

/// The result of an operator that changes some of x. If `out` is x, it is x itself, so that copying x
/// to it costs nothing.
const Tensor& output_like(Call& call, const Tensor& x, const Tensor& out, List<TensorRef> other_inputs,
                          Writes writes = Writes::strided);

/// Checks that the index is a list of x's slices along dim, and gives x's shape with that many.
Shape shape_of_slices(const Call& call, const Tensor& x, const Tensor& index, int dim);

/// y is x, or zeros if that is absent, plus each slice of src at the row that the index names, in an order
/// that is the same from run to run. All is contiguous, and x may be y. A sifted index is -1 for a slice with
/// no row.
void sum_slices(const Call& call, const Tensor& x, const Tensor& index, const Tensor& src, const Tensor& y,
                int dim, bool is_sifted = false);

}  // namespace kernelry
