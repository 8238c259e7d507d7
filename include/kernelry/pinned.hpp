#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <kernelry/tensor.hpp>

namespace kernelry {

/// Page-locked host memory, which one device reads and writes while the host goes on. Copies share the
/// memory, and the end of the last one waits for the transfers. Any thread may use it.
class KERNELRY_API PinnedMemory {
public:
  /// Uninitialized. Drivers take long to pin memory, so keep it and use it again.
  PinnedMemory(Device device, std::size_t size);

  Device device() const;
  /// Leave the bytes of a transfer alone until it is done.
  std::span<std::byte> bytes() const;

  /// These only queue the transfer. The tensor is contiguous and on the device, and its values lie from
  /// `offset` bytes on.
  void upload(const Tensor& to, std::size_t offset = 0) const;
  void download(const Tensor& from, std::size_t offset = 0) const;

  /// Whether every transfer is done.
  bool done() const;
  /// Waits for them, and raises an error of the kernels that the downloaded values come from.
  void synchronize() const;

private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kernelry
