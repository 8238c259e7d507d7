// What a device's tensor cores can do, and what Hopper's copy engine must be told of a tensor.
#pragma once

#include <array>
#include <cstdint>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Whether the products of compiler/library/matrices.kr run in hardware.
bool multiplies_fragments(Device device);

/// Whether it has Vulkan's cooperative matrices of that dtype.
bool multiplies_cooperatively(Device device, DType dtype);

/// Whether it runs CUDA that uses wgmma and TMA.
bool is_hopper(Device device);

using TileMap = std::array<std::uint64_t, 16>;

/// Three dims of a tensor of 16-bit elements, the fastest first, to be moved in boxes of 64 x `rows` with
/// swizzled rows. The first stride is 1, and the others and the address are multiples of 16 bytes.
TileMap map_tiles(const Tensor& tensor, const std::array<std::int64_t, 3>& sizes,
                  const std::array<std::int64_t, 2>& strides, int rows);

}  // namespace kernelry
