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

}  // namespace kernelry
