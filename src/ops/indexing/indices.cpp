#include "ops/indexing/indices.hpp"

#include <algorithm>

#include "ops/engines/host_blocks.hpp"
#include "runtime/views.hpp"

namespace kernelry {

const Tensor& output_like(Call& call, const Tensor& x, const Tensor& out, List<TensorRef> other_inputs) {
  const bool in_place = out && out.is_contiguous() && same_view(out, x) &&
                        std::none_of(other_inputs.begin(), other_inputs.end(),
                                     [&](TensorRef input) { return may_overlap(*input, out); });
  return call.output(out, x.shape(), x.dtype(), in_place ? Writes::elementwise : Writes::packed);
}

Shape shape_of_slices(const Call& call, const Tensor& x, const Tensor& index, int dim) {
  call.check(index.rank() <= 1, "index has shape {}, and must have one dim", index.shape());
  call.check(x.rank() > 0 || index.numel() == 1, "x is a scalar, so index must have one element");
  return with_size(x.shape(), dim, index.numel());
}

std::vector<std::int64_t> checked_indices(const Call& call, const Tensor& index, std::int64_t size) {
  std::vector<std::int64_t> chosen(index.numel());
  if (!chosen.empty()) read_block({index, 0, 1, index.numel(), 0, 1}, chosen.data(), 0);
  for (const std::int64_t i : chosen) call.check_index(i, size);
  return chosen;
}

}  // namespace kernelry
