#pragma once

#include <vector>

#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

namespace kernelry {

/// Writes runs of a contiguous CPU tensor from values of its host dtype, best in order. widened_row reads
/// them.
template <class Value>
class RowWriter {
public:
  explicit RowWriter(const Tensor& tensor)
      : tensor_(tensor),
        values_(tensor.dtype() == dtype_of<Value>() ? static_cast<Value*>(tensor.host_data()) : nullptr),
        stream_(tensor.numel() * sizeof(Value)) {}

  /// Where to put the run's values, before the call of finish.
  Value* start(std::int64_t offset, std::int64_t count) {
    if (values_ != nullptr) return stream_.stage(values_ + offset, count);
    offset_ = offset;
    room_.resize(count);
    return room_.data();
  }

  void finish() {
    if (values_ == nullptr) write_block({tensor_, offset_, 1, std::ssize(room_), 0, 1}, room_.data(), 0);
  }

private:
  const Tensor& tensor_;
  /// Null if they have to be rounded.
  Value* values_;
  StreamWriter stream_;
  std::int64_t offset_ = 0;
  std::vector<Value> room_;
};

}  // namespace kernelry
