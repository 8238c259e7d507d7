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

bool is_hopper(Device device) { return device.backend() == Backend::cuda && mapper_of(device)->is_hopper(); }

TileMap map_tiles(const Tensor& tensor, const std::array<std::int64_t, 3>& sizes,
                  const std::array<std::int64_t, 2>& strides, int rows) {
  const std::uint64_t address =
      detail::Storage::of(tensor).memory().address + detail::Storage::byte_offset(tensor);
  return mapper_of(tensor.device())->map_tiles(address, sizes, strides, rows);
}

}  // namespace kernelry
