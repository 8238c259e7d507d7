#pragma once

#include <array>
#include <cstdint>

namespace kernelry::cuda {

/// What a CUDA device is beside a backend::Device. kernelry/extend/hardware.hpp tells what these do.
class TileMapper {
public:
  virtual bool is_hopper() const = 0;
  virtual std::array<std::uint64_t, 16> map_tiles(std::uint64_t address,
                                                  const std::array<std::int64_t, 3>& sizes,
                                                  const std::array<std::int64_t, 2>& strides,
                                                  int rows) const = 0;

protected:
  ~TileMapper() = default;
};

}  // namespace kernelry::cuda
