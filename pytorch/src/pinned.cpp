#include "pinned.hpp"

#include <atomic>
#include <bit>
#include <map>
#include <mutex>

#include "memory.hpp"

namespace kernelry::pytorch {
namespace {

struct Block {
  PinnedMemory memory;
  /// Since its tensor was made.
  std::atomic<bool> has_downloads = false;

  explicit Block(PinnedMemory memory) : memory(std::move(memory)) {}
};

/// Pinning takes long, so a dropped tensor's memory serves a later one once its copies are done.
class PinnedAllocator final : public at::HostAllocator {
public:
  at::DataPtr allocate(std::size_t size) override {
    if (size == 0) return {nullptr, at::kCPU};
    const PinnedMemory memory = translating_errors([&] { return take(size); });
    void* data = memory.bytes().data();
    const std::lock_guard lock(mutex_);
    in_use_.emplace(data, memory);
    return {data, data, raw_deleter(), at::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) { static_cast<PinnedAllocator&>(pinned_allocator()).release(data); };
  }

  /// It lasts as long as its tensor.
  Block* find(const void* data) {
    const std::lock_guard lock(mutex_);
    const auto found = in_use_.lower_bound(data);
    if (found == in_use_.end() || data >= std::to_address(found->second.memory.bytes().end())) return nullptr;
    return &found->second;
  }

  void empty_cache() override {
    // Declared first, so that the waits come outside the lock.
    Spares ended;
    const std::lock_guard lock(mutex_);
    ended.swap(spares_);
  }

  void copy_data(void* to, const void* from, std::size_t count) const override {
    default_copy_data(to, from, count);
  }
  /// The memory sees for itself which copies use it.
  bool record_event(void*, void*, c10::Stream) override { return true; }
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}

private:
  /// By device and size, the oldest first.
  using Spares = std::multimap<std::pair<c10::DeviceIndex, std::size_t>, PinnedMemory>;

  PinnedMemory take(std::size_t least) {
    const c10::DeviceIndex index = resolved(-1);
    const Device device = devices()[index];
    // With few sizes, the spares come to little more than the most that was ever in use.
    const std::size_t size =
        std::max(least, std::min(std::bit_ceil(least), device.properties().max_allocation));
    const Spares::key_type key(index, size);
    {
      const std::lock_guard lock(mutex_);
      const auto oldest = spares_.lower_bound(key);
      if (oldest != spares_.end() && oldest->first == key && oldest->second.done())
        return spares_.extract(oldest).mapped();
    }
    try {
      return {device, size};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
    }
    empty_cache();
    return {device, size};
  }

  void release(void* data) {
    const std::lock_guard lock(mutex_);
    const PinnedMemory memory = in_use_.extract(data).mapped().memory;
    spares_.emplace(std::pair(to_torch(memory.device()).index(), memory.bytes().size()), memory);
  }

  std::mutex mutex_;
  /// By their starts, the highest first.
  std::map<const void*, Block, std::greater<>> in_use_;
  Spares spares_;
};

Block* find_block(const void* data) { return static_cast<PinnedAllocator&>(pinned_allocator()).find(data); }

}  // namespace

at::HostAllocator& pinned_allocator() {
  static auto& instance = *new PinnedAllocator;
  return instance;
}

bool is_pinned(const void* data) { return find_block(data) != nullptr; }

bool copy_later(const at::Tensor& to, const at::Tensor& from) {
  const at::Tensor& host = to.is_cpu() ? to : from;
  const at::Tensor& other = to.is_cpu() ? from : to;
  if (!host.is_cpu() || to.scalar_type() != from.scalar_type() || to.is_conj() != from.is_conj() ||
      to.is_neg() != from.is_neg() || !have_one_layout(to, from))
    return false;
  const auto* data = static_cast<const std::byte*>(host.const_data_ptr());
  Block* block = find_block(data);
  if (block == nullptr || to_torch(block->memory.device()) != other.device()) return false;
  const Tensor bytes = bytes_at(other.const_data_ptr(), other.nbytes());
  const std::size_t offset = data - block->memory.bytes().data();
  if (to.is_cpu()) block->has_downloads = true;
  to.is_cpu() ? block->memory.download(bytes, offset) : block->memory.upload(bytes, offset);
  return true;
}

void finish_copies(const at::Tensor& to, const at::Tensor& from) {
  const at::Tensor& host = to.is_cpu() ? to : from;
  const Block* block = host.is_cpu() ? find_block(host.const_data_ptr()) : nullptr;
  if (block != nullptr && (to.is_cpu() || block->has_downloads)) block->memory.synchronize();
}

}  // namespace kernelry::pytorch
