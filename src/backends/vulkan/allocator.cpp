#include "backends/vulkan/allocator.hpp"

#include <kernelry/extend/arithmetic.hpp>

#include "core/format.hpp"

namespace kernelry::vulkan {
namespace {

constexpr std::size_t device_chunk_size = std::size_t{128} << 20;
constexpr std::size_t staging_chunk_size = std::size_t{4} << 20;
// The most that a driver may ask of a binding's offset.
constexpr std::size_t alignment = 256;

int choose_type(const Adapter& adapter, std::uint32_t allowed, bool is_staging) {
  if (!is_staging) return adapter.memory_type(allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // The host reads uncached memory very slowly.
  const int cached = adapter.memory_type(allowed, mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  return cached >= 0 ? cached : adapter.memory_type(allowed, mappable);
}

}  // namespace

class Allocator::Block final : public backend::Memory {
public:
  Block(Allocator& allocator, Chunks::iterator chunk, std::size_t first, std::size_t bytes)
      : allocator_(allocator), chunk_(chunk) {
    address = chunk->address + first;
    handle = chunk->buffer.get();
    host = chunk->host ? chunk->host + first : nullptr;
    size = bytes;
    handle_offset = first;
  }
  ~Block() override { allocator_.give_back(chunk_, handle_offset, round_up(size, alignment)); }

private:
  Allocator& allocator_;
  Chunks::iterator chunk_;
};

std::unique_ptr<backend::Memory> Allocator::take(std::size_t size, bool is_staging) {
  const std::size_t padded = round_up(size, alignment);
  const std::size_t chunk_size = is_staging ? staging_chunk_size : device_chunk_size;
  const std::lock_guard lock(mutex_);
  if (padded > chunk_size / 2) return cut(add_chunk(padded, is_staging), 0, size);
  for (auto chunk = chunks_.begin(); chunk != chunks_.end(); ++chunk) {
    if ((chunk->host != nullptr) != is_staging) continue;
    for (const auto& [start, room] : chunk->gaps) {
      if (room >= padded) return cut(chunk, start, size);
    }
  }
  try {
    return cut(add_chunk(chunk_size, is_staging), 0, size);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  return cut(add_chunk(padded, is_staging), 0, size);
}

Allocator::Chunks::iterator Allocator::add_chunk(std::size_t size, bool is_staging) {
  const Context& vk = context_;
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (!is_staging) usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  Chunk chunk{.size = size, .gaps = {{0, size}}};
  chunk.buffer = vk.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage},
                           "making a buffer");

  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(vk.device, chunk.buffer.get(), &needs);
  const int type = choose_type(vk.adapter, needs.memoryTypeBits, is_staging);
  if (type < 0) fail(ErrorCode::out_of_memory, "the device has no kind of memory for the buffer");
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  chunk.memory = vk.create(vk.vkAllocateMemory, vk.vkFreeMemory,
                           {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                            .pNext = is_staging ? nullptr : &addressable,
                            .allocationSize = needs.size,
                            .memoryTypeIndex = static_cast<std::uint32_t>(type)},
                           "allocating");
  vk.check(vk.vkBindBufferMemory(vk.device, chunk.buffer.get(), chunk.memory.get(), 0), "binding memory");

  if (is_staging) {
    void* mapped = nullptr;
    vk.check(vk.vkMapMemory(vk.device, chunk.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped), "mapping memory");
    chunk.host = static_cast<std::byte*>(mapped);
  } else {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = chunk.buffer.get()};
    chunk.address = vk.vkGetBufferDeviceAddress(vk.device, &info);
  }
  return chunks_.insert(chunks_.end(), std::move(chunk));
}

std::unique_ptr<backend::Memory> Allocator::cut(Chunks::iterator chunk, std::size_t start, std::size_t size) {
  const std::size_t padded = round_up(size, alignment);
  const std::size_t room = chunk->gaps.extract(start).mapped();
  if (room > padded) chunk->gaps[start + padded] = room - padded;
  return std::make_unique<Block>(*this, chunk, start, size);
}

void Allocator::give_back(Chunks::iterator chunk, std::size_t start, std::size_t size) {
  const std::lock_guard lock(mutex_);
  auto& gaps = chunk->gaps;
  if (const auto after = gaps.extract(start + size)) size += after.mapped();
  auto gap = gaps.emplace(start, size).first;
  if (gap != gaps.begin() && std::prev(gap)->first + std::prev(gap)->second == start) {
    gap = std::prev(gaps.erase(gap));
    gap->second += size;
  }
  if (gap->second == chunk->size) chunks_.erase(chunk);
}

}  // namespace kernelry::vulkan
