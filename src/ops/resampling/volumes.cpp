#include "ops/resampling/volumes.hpp"

namespace kernelry {
namespace {

/// So that a table holds positions as i32.
constexpr std::int64_t longest_axis = std::int64_t{1} << 30;

bool has_channels_last(const Tensor& tensor, int axes) {
  return tensor.rank() >= axes + 2 && !tensor.is_contiguous() && channels_moved_last(tensor).is_contiguous();
}

/// Where a GPU's neighbouring threads would read far apart, they share their terms sooner.
int lanes_for(Device device, std::int64_t terms, bool has_inner) {
  if (terms < (has_inner || device.is_cpu() ? 512 : 32)) return 1;
  return group_size(device, terms < 8192 ? 32 : 256);
}

}  // namespace

Shape resized_shape(const Call& call, const Shape& input, const Integers& size, std::int64_t least) {
  call.check(size.size() >= 1 && size.size() <= 3, "size is {}, and must be one, two or three integers",
             size);
  call.check_least_rank("the input", input, size.size());
  call.check_size(input, call.dtype());
  Shape shape = input;
  for (int a = 0; a < size.size(); ++a) {
    std::int64_t& length = shape[input.size() - size.size() + a];
    call.check(length > 0 && length <= longest_axis,
               "the input has shape {}, and a size that is resized must be from 1 to {}", input,
               longest_axis);
    call.check(size[a] >= least && size[a] <= longest_axis, "size is {}, and must be from {} to {}", size,
               least, longest_axis);
    length = size[a];
  }
  return shape;
}

std::array<std::int64_t, 3> volume_of(const Shape& shape, int axes) {
  std::array<std::int64_t, 3> sizes{1, 1, 1};
  std::copy(shape.end() - axes, shape.end(), sizes.end() - axes);
  return sizes;
}

VolumeLayout::VolumeLayout(const Tensor& source, const Tensor& target, int axes)
    : axes_(axes), has_channels_last_(has_channels_last(source, axes) || has_channels_last(target, axes)) {}

Shape VolumeLayout::shape_of(const Tensor& tensor) const {
  std::int64_t outer = 1;
  for (int d = 0; d < tensor.rank() - axes_; ++d) outer *= has_channels_last_ && d == 1 ? 1 : tensor.size(d);
  const auto [depth, height, width] = volume_of(tensor.shape(), axes_);
  return {outer, depth, height, width, has_channels_last_ ? tensor.size(1) : 1};
}

KernelTemplate::Description volume_kernel(const char* module, const char* name, const std::string& file,
                                          DTypeSet dtypes) {
  return {.module = module,
          .operation = name,
          .file = "ops/resampling/" + file,
          .entry_point = name,
          .dtypes = dtypes.list(),
          .constants = {{"HAS_INNER", 1}, {"LANES", 32}, {"PACK", 2}}};
}

VolumeLaunch::VolumeLaunch(Device device, const Shape& source, const Shape& target, std::int64_t terms,
                           std::int64_t pack)
    : device_(device) {
  const bool has_inner = target[4] > 1;
  const std::int64_t count = target[0] * target[1] * target[2] * target[3] * target[4];
  const std::int64_t width = target[has_inner ? 4 : 3];
  const PlaceLaunch each(device, count / width, width);
  const int lanes = lanes_for(device, terms, has_inner);
  volumes_ = {
      {source[1], source[2], source[3]}, {target[1], target[2], target[3]}, target[4], count, each.places};
  group_ = lanes == 1 ? each.group : Dim3{group_size(device)};
  groups_ = lanes == 1 ? each.groups : Groups{ceil_div(count * lanes, group_.x)};
  constants_ = {has_inner, lanes, pack};
}

}  // namespace kernelry
