#pragma once

#include <vector>

#include <kernelry/extend/cpu/blocks.hpp>

namespace kernelry {

/// A run of a contiguous CPU tensor in its host dtype: where it is, or else in `room`.
template <class Value>
const Value* widened_row(const Tensor& tensor, std::int64_t offset, std::int64_t count,
                         std::vector<Value>& room) {
  if (tensor.dtype() == dtype_of<Value>()) return static_cast<const Value*>(tensor.host_data()) + offset;
  room.resize(count);
  read_block({tensor, offset, 1, count, 0, 1}, room.data(), 0);
  return room.data();
}

}  // namespace kernelry
