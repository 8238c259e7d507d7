#pragma once

#include <array>
#include <cstdint>

namespace kernelry::cuda {

/// What a CUDA device is beside a backend::Device. kernelry/extend/hardware.hpp tells what these do.
class TileMapper {
public:
  virtual bool is_hopper() const = 0;
  /// The sizes are the fastest first, and the pitches are in bytes.
  virtual std::array<std::uint64_t, 16> map_tiles(std::uint64_t address, int item,
                                                  const std::array<std::int64_t, 3>& sizes,
                                                  const std::array<std::int64_t, 2>& pitches, int rows,
                                                  bool rounds_to_tf32) const = 0;

protected:
  ~TileMapper() = default;
};

}  // namespace kernelry::cuda
