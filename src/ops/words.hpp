#pragma once

#include <algorithm>

#include "ops/call.hpp"
#include "runtime/views.hpp"

namespace kernelry {

/// A kernel that only moves data is built for these, so every dtype arrives bit for bit.
inline constexpr DTypeSet word_dtypes{DType::u8, DType::u32};

/// How such a kernel sees packed tensors: as units of `pack` words, each of which it moves at once.
struct Words {
  /// The widest units that suit runs of that many bytes in each of the tensors.
  Words(std::int64_t run_bytes, List<TensorRef> tensors)
      : unit(std::min<std::int64_t>(16, run_bytes & -run_bytes)) {
    for (const TensorRef tensor : tensors) unit = std::min<std::int64_t>(unit, address_alignment(*tensor));
    dtype = unit >= 4 ? DType::u32 : DType::u8;
    pack = unit / static_cast<std::int64_t>(item_size(dtype));
  }

  Tensor of(const Tensor& tensor) const {
    return reinterpret(
        tensor, dtype,
        {static_cast<std::int64_t>(tensor.numel() * item_size(tensor.dtype()) / item_size(dtype))}, {1});
  }

  /// In bytes.
  std::int64_t unit;
  DType dtype;
  std::int64_t pack;
};

}  // namespace kernelry
