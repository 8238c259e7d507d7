#include "ops/resampling/separable/separable.hpp"

#include <kernelry/extend/shapes.hpp>

namespace kernelry {
namespace {

const KernelTemplate tabulate({.module = "resampling",
                               .operation = "tabulate",
                               .file = "ops/resampling/separable/filters.kr",
                               .dtypes = {DType::f32, DType::f64}});
const KernelTemplate blend(volume_kernel("resampling", "blend", "separable/blend.kr"));

/// Along one of the three axes of two contiguous tensors of five dims.
void apply_filter(const Call& call, const Filter& filter, int axis, Direction direction, const Tensor& source,
                  const Tensor& target) {
  const Device device = call.device();
  const Tensor spans = Tensor::empty({2, filter.output}, DType::i32, device);
  const Tensor weights = Tensor::empty({filter.taps, filter.output}, widened(call.dtype()), device);
  const Tensor readers =
      direction == Direction::backward ? Tensor::empty({2, filter.input}, DType::i32, device) : Tensor();
  tabulate.get(device, weights.dtype(), {group_size(device, 64)})
      .launch(Items{std::max(filter.output, readers ? filter.input : 0)}, spans, weights, readers, filter);

  const auto as_lines = [&](const Tensor& tensor) {
    const AroundDim around(tensor.shape(), 1 + axis);
    return Shape{around.outer, 1, 1, around.length, around.inner};
  };
  const VolumeLaunch launch(device, as_lines(source), as_lines(target),
                            source.size(1 + axis) / target.size(1 + axis));
  launch(blend, call.dtype(), source, target, spans, weights, readers, filter.taps);
}

}  // namespace

void apply_filters(const Call& call, const Filters& filters, int axes, Direction direction,
                   const Tensor& source, const Tensor& target) {
  if (target.numel() == 0) return;
  std::vector<int> order;
  for (int a = 3 - axes; a < 3; ++a) {
    if (filters.along[a].taps > 0) order.push_back(a);
  }
  if (order.empty()) return target.copy_from(source);
  const VolumeLayout layout(source, target, axes);
  Tensor from = layout.read(source);
  layout.write(target, [&](const Tensor& result) {
    // A pass along the width reads scattered places, so it comes where the tensor is smallest.
    if (result.numel() > from.numel()) std::ranges::reverse(order);
    for (const int a : order) {
      const Tensor to = a == order.back() ? result
                                          : Tensor::empty(with_size(from.shape(), 1 + a, result.size(1 + a)),
                                                          widened(call.dtype()), call.device());
      apply_filter(call, filters.along[a], a, direction, from, to);
      from = to;
    }
  });
}

}  // namespace kernelry
