// Checks a launch's arguments against a kernel's signature, and lays them out for a back end.
#pragma once

#include <cstring>
#include <span>

#include <kernelry/kernel.hpp>

#include "core/small_buffer.hpp"
#include "runtime/device/queue_state.hpp"

namespace kernelry {

/// An extent, index_t argument or launch past this needs the program whose index_t has 64 bits. It leaves
/// a 32-bit program room to add two indices.
inline constexpr std::int64_t narrow_index_limit = std::int64_t{1} << 30;

void check_argument_count(std::span<const Parameter> parameters, std::span<const KernelArgument> arguments);
/// It is absent only if the buffer is optional.
const Tensor& tensor_for(const Parameter& buffer, const KernelArgument& argument);

class PackedArguments {
public:
  PackedArguments(const Signature& signature, bool can_widen, std::span<const KernelArgument> arguments,
                  const detail::QueueState& queue);

  /// If so, and the program is the narrow one, the block is of no use.
  bool needs_wide_index() const { return needs_wide_index_; }

  std::span<const std::byte> block() const { return {block_.data(), block_.size()}; }
  std::span<backend::Region> buffers() { return {buffers_.data(), buffer_count_}; }

  /// `byte_offset` is the first element's, in the region's memory.
  void add_buffer(std::uint32_t place, backend::Region region, std::int64_t byte_offset);

  template <class T>
  void put(std::uint32_t place, T value) {
    std::memcpy(block_.data() + place, &value, sizeof value);
  }

private:
  void pack_buffer(const Parameter& parameter, const KernelArgument& argument,
                   const detail::QueueState& queue);
  void pack_dims(const Parameter& parameter, const Tensor& tensor);
  void pack_value(const Parameter& parameter, const KernelArgument& argument);
  void pack_index(const Parameter& parameter, const Field& field, std::int64_t index);
  void pack_number(const Parameter& parameter, const Field& field, const Scalar& number);

  SmallBuffer<std::byte, 1024> block_;
  SmallBuffer<backend::Region, 32> buffers_;
  std::size_t buffer_count_ = 0;
  bool can_widen_;
  bool needs_wide_index_ = false;
};

}  // namespace kernelry
