#pragma once

#include <algorithm>

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {

/// A kernel that only moves data is built for these, so every dtype arrives bit for bit.
inline constexpr DTypeSet word_dtypes{DType::u8, DType::u16, DType::u32};

/// How such a kernel sees tensors: as units of `pack` words, each of which it moves at once.
struct Words {
  /// The widest units that suit runs of that many bytes in each of the tensors.
  Words(std::int64_t run_bytes, List<TensorRef> tensors)
      : unit(std::min<std::int64_t>(16, run_bytes & -run_bytes)) {
    for (const TensorRef tensor : tensors) unit = std::min<std::int64_t>(unit, address_alignment(*tensor));
    dtype = unit >= 4 ? DType::u32 : unit == 2 ? DType::u16 : DType::u8;
    pack = unit / static_cast<std::int64_t>(item_size(dtype));
  }

  /// With the tensor's first word and its reach. If it is not contiguous, the kernel applies the strides.
  Tensor of(const Tensor& tensor) const {
    const auto item = static_cast<std::int64_t>(item_size(tensor.dtype()));
    const auto word = static_cast<std::int64_t>(item_size(dtype));
    if (tensor.is_contiguous()) return reinterpret(tensor, dtype, {tensor.numel() * item / word}, {1});
    std::array<std::int64_t, 2> reach{0, item - word};
    for (int d = 0; d < tensor.rank(); ++d)
      reach[tensor.strides()[d] > 0] += (tensor.size(d) - 1) * tensor.strides()[d] * item;
    return reinterpret(tensor, dtype, {2, 2}, {reach[0] / word, reach[1] / word});
  }

  /// In bytes.
  std::int64_t unit;
  DType dtype;
  std::int64_t pack;
};

}  // namespace kernelry
