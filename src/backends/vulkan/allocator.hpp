#pragma once

#include <list>
#include <map>
#include <mutex>

#include "backends/vulkan/context.hpp"

namespace kernelry::vulkan {

inline VkDescriptorBufferInfo locate(backend::Region region) {
  return {static_cast<VkBuffer>(region.memory->handle), region.memory->handle_offset + region.offset,
          region.size};
}

/// A driver may allow only 4096 allocations, so all but large blocks are cut from shared chunks.
class Allocator {
public:
  explicit Allocator(const Context& context) : context_(context) {}

  std::unique_ptr<backend::Memory> allocate(std::size_t size) { return take(size, false); }
  std::unique_ptr<backend::Memory> allocate_staging(std::size_t size) { return take(size, true); }

private:
  struct Chunk {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    VkDeviceAddress address = 0;
    std::byte* host = nullptr;
    std::size_t size = 0;
    /// Sizes by start. Neighbours are merged.
    std::map<std::size_t, std::size_t> gaps;
  };
  using Chunks = std::list<Chunk>;
  class Block;

  std::unique_ptr<backend::Memory> take(std::size_t size, bool is_staging);
  Chunks::iterator add_chunk(std::size_t size, bool is_staging);
  std::unique_ptr<backend::Memory> cut(Chunks::iterator chunk, std::size_t start, std::size_t size);
  void give_back(Chunks::iterator chunk, std::size_t start, std::size_t size);

  const Context& context_;
  std::mutex mutex_;
  Chunks chunks_;
};

}  // namespace kernelry::vulkan
