#include "ops/indexing/indices.hpp"

#include <algorithm>

#include <kernelry/extend/views.hpp>

namespace kernelry {

const Tensor& output_like(Call& call, const Tensor& x, const Tensor& out, List<TensorRef> other_inputs,
                          Writes writes) {
  const bool in_place = out && same_view(out, x) &&
                        std::none_of(other_inputs.begin(), other_inputs.end(),
                                     [&](TensorRef input) { return may_overlap(*input, out); });
  if (in_place) writes = writes == Writes::contiguous ? Writes::contiguous_in_place : Writes::elementwise;
  return call.output(out, x.shape(), x.dtype(), writes);
}

Shape shape_of_slices(const Call& call, const Tensor& x, const Tensor& index, int dim) {
  call.check(index.rank() <= 1, "index has shape {}, and must have one dim", index.shape());
  call.check(x.rank() > 0 || index.numel() == 1, "x is a scalar, so index must have one element");
  return with_size(x.shape(), dim, index.numel());
}

}  // namespace kernelry
