#include <kernelry/extend/hardware.hpp>

#include "backends/cuda/tile_maps.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {
namespace {

const cuda::TileMapper* mapper_of(Device device) {
  return dynamic_cast<const cuda::TileMapper*>(&detail::DeviceState::of(device).driver());
}

}  // namespace

bool has_matrix_unit(Device device, DType dtype) {
  return bool(detail::DeviceState::of(device).driver().target.matrix_unit[dtype]);
}

bool multiplies_registers(Device device, DType dtype) {
  return item_size(dtype) == 2 && has_matrix_unit(device, dtype) &&
         has_ptx_layout(detail::DeviceState::of(device).driver().target, dtype);
}

bool is_hopper(Device device) { return device.backend() == Backend::cuda && mapper_of(device)->is_hopper(); }

TileMap map_tiles(const Tensor& tensor, int rows, bool rounds_to_tf32) {
  const std::uint64_t address =
      detail::Storage::of(tensor).memory().address + detail::Storage::byte_offset(tensor);
  const auto item = static_cast<int>(item_size(tensor.dtype()));
  const auto pitch = [&](int dim) { return tensor.size(dim) == 1 ? 16 : tensor.strides()[dim] * item; };
  return mapper_of(tensor.device())
      ->map_tiles(address, item, {tensor.size(2), tensor.size(1), tensor.size(0)}, {pitch(1), pitch(0)}, rows,
                  rounds_to_tf32);
}

}  // namespace kernelry
