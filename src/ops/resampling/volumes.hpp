// What the operators that resize the last one, two or three dims share. volumes.kr is the other half.
#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/words.hpp>

namespace kernelry {

#include "ops/resampling/volumes_plan.kr"

/// Checks the attribute `size`, whose numbers are `least` or more, and gives the input's shape with those
/// last.
Shape resized_shape(const Call& call, const Shape& input, const Integers& size, std::int64_t least);

/// The last `axes` sizes of the shape, after as many of 1 as make three.
std::array<std::int64_t, 3> volume_of(const Shape& shape, int axes);

/// Sees tensors as contiguous [outer, depth, height, width, inner]. `inner` has the channels if they lie last
/// in the source or the target, and is otherwise 1.
class VolumeLayout {
public:
  VolumeLayout(const Tensor& source, const Tensor& target, int axes);

  Tensor read(const Tensor& tensor) const { return in_order(tensor).contiguous().reshape(shape_of(tensor)); }
  void write(const Tensor& tensor, const auto& fill) const {
    write_contiguous(in_order(tensor), [&](const Tensor& result) { fill(result.reshape(shape_of(tensor))); });
  }

private:
  Tensor in_order(const Tensor& tensor) const {
    return has_channels_last_ ? channels_moved_last(tensor) : tensor;
  }
  Shape shape_of(const Tensor& tensor) const;

  int axes_;
  bool has_channels_last_;
};

/// Describes the kernel of that name in one of this folder's files that include volumes.kr.
KernelTemplate::Description volume_kernel(const char* module, const char* name, const std::string& file,
                                          DTypeSet dtypes = floats);

/// From a source of one shape of five dims to a target of another, which is not empty.
class VolumeLaunch {
public:
  /// A kernel that calls `each_total` has about that many terms along the width for each.
  VolumeLaunch(Device device, const Shape& source, const Shape& target, std::int64_t terms = 1,
               std::int64_t pack = 1);

  /// The kernel takes the arguments, and then the Volumes.
  void operator()(const KernelTemplate& kernel, DType dtype, const auto&... arguments) const {
    kernel.get(device_, dtype, group_, constants_).launch(groups_, arguments..., volumes_);
  }

private:
  Device device_;
  Volumes volumes_{};
  Dim3 group_;
  Groups groups_{0};
  std::array<std::int64_t, 3> constants_{};
};

/// Runs a kernel of word_dtypes that calls `pick`. It takes x, y, the map and the Volumes.
void pick_elements(const KernelTemplate& kernel, const Tensor& x, const Tensor& y, int axes,
                   const auto& map) {
  if (y.numel() == 0) return;
  const VolumeLayout layout(x, y, axes);
  const Tensor source = layout.read(x);
  layout.write(y, [&](const Tensor& target) {
    const std::int64_t bytes = target.size(4) * static_cast<std::int64_t>(item_size(y.dtype()));
    const Words words(bytes, {source, target});
    Shape units = target.shape();
    units[4] = bytes / words.unit;
    VolumeLaunch(y.device(), source.shape(), units, 1, words.pack)(kernel, words.dtype, words.of(source),
                                                                   words.of(target), map);
  });
}

}  // namespace kernelry
