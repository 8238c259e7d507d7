#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "core/backend.hpp"

namespace kernelry {

/// Moves data between a caller's memory and a GPU through two pinned buffers, so that one fills while the
/// other is in flight.
class Staging {
public:
  Staging(backend::Device& device, backend::Queue& queue) : device_(device), queue_(queue) {}

  /// Returns once the values are read. It waits for the queue only if both buffers are still in flight.
  void upload(backend::Region to, const void* values);
  /// Waits for the queue.
  void download(void* values, backend::Region from);

private:
  struct Buffer {
    std::unique_ptr<backend::Memory> memory;
    /// Follows the last copy that used it.
    std::unique_ptr<backend::Event> drained;
  };

  /// Room for up to `size` bytes, which no queued work uses.
  backend::Region reserve(std::size_t size);

  backend::Device& device_;
  backend::Queue& queue_;
  std::mutex mutex_;
  std::array<Buffer, 2> buffers_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;
};

}  // namespace kernelry
