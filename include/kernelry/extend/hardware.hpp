// What a device's tensor cores can do, and what Hopper's TMA must be told of a tensor.
#pragma once

#include <array>
#include <cstdint>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Whether `mma` runs on tensor cores for operands of that dtype. f32 stands for TF32.
KERNELRY_API bool has_matrix_unit(Device device, DType dtype);
/// Whether `mma` then takes a tile in registers as it is, and rows are reduced, with no shared memory.
KERNELRY_API bool multiplies_registers(Device device, DType dtype);
/// Whether it runs CUDA that uses wgmma and TMA.
KERNELRY_API bool is_hopper(Device device);

using TileMap = std::array<std::uint64_t, 16>;

/// Of a tensor of three dims, to be moved in boxes of `rows` swizzled rows of 128 bytes. Its elements have 4
/// bytes at most. Its last stride is 1, and the others and the address are multiples of 16 bytes.
KERNELRY_API TileMap map_tiles(const Tensor& tensor, int rows, bool rounds_to_tf32 = false);

/// The threads that a workgroup of any kernel may have. An OpenCL driver may allow a kernel that
/// takes many registers fewer than the device's limit, and says so only once it is compiled.
KERNELRY_API int workgroup_limit(Device device);

/// On the CPU, the threads of a workgroup of this size are the lanes of one run of vector instructions.
inline constexpr int cpu_gang = 32;

/// The threads of an engine's workgroup, where the device allows that many.
KERNELRY_API int group_size(Device device, int wanted = 256);

}  // namespace kernelry
