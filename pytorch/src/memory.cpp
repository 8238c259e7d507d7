#include "memory.hpp"

#include <deque>
#include <map>
#include <mutex>

#include "batch.hpp"
#include "pinned.hpp"

namespace kernelry::pytorch {
namespace {

using c10::CachingDeviceAllocator::DeviceStats;

constexpr int offset_bits = 38;
/// No processor maps such an address, so code that takes it for one stops at once.
constexpr std::uintptr_t first_pointer = std::uintptr_t{1} << 62;
constexpr auto aggregate = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);

class Allocator final : public c10::DeviceAllocator {
public:
  struct Allocation {
    Tensor bytes;
    std::uint64_t number = 0;
    c10::DeviceIndex device = 0;
  };

  at::DataPtr allocate(std::size_t size) override {
    const c10::DeviceIndex index = resolved(-1);
    if (size == 0) return {nullptr, c10::Device(device_type, index)};
    try {
      if (size >> offset_bits != 0)
        throw Error(ErrorCode::out_of_memory,
                    message("out of memory: {} bytes is too many for one storage", {size}));
      return hold(Tensor::empty({static_cast<std::int64_t>(size)}, DType::u8, devices()[index]));
    } catch (const Error& error) {
      const std::lock_guard lock(mutex_);
      stats_[index].num_ooms += error.code() == ErrorCode::out_of_memory;
      raise_in_torch(error);
    }
  }

  at::DataPtr hold(const Tensor& bytes) {
    const c10::Device device = to_torch(bytes.device());
    if (bytes.numel() == 0) return {nullptr, device};
    const std::lock_guard lock(mutex_);
    if (free_slots_.empty()) {
      TORCH_CHECK_WITH(OutOfMemoryError, slots_.size() < first_pointer >> offset_bits,
                       "out of memory: there are ", slots_.size(), " storages");
      free_slots_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot] = {bytes, ++count_, device.index()};
    stats_[device.index()].allocation[aggregate].increase(1);
    stats_[device.index()].allocated_bytes[aggregate].increase(bytes.numel());
    void* data = reinterpret_cast<void*>(first_pointer + (slot << offset_bits));
    return {data, data, raw_deleter(), device};
  }

  Allocation find(const void* data) const {
    const std::lock_guard lock(mutex_);
    TORCH_CHECK(slot_of(data) < slots_.size() && slots_[slot_of(data)].bytes,
                "the tensor's storage has no memory of Kernelry's");
    return slots_[slot_of(data)];
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) { static_cast<Allocator&>(device_allocator()).release(data); };
  }

  void copy_data(void* to, const void* from, std::size_t count) const override {
    if (count > 0) translating_errors([&] { bytes_at(to, count).copy_from(bytes_at(from, count)); });
  }

  bool initialized() override { return true; }
  /// The pool sees for itself which queues use a block.
  void recordStream(const at::DataPtr&, c10::Stream) override {}

  void emptyCache(c10::MempoolId_t) override {
    for (const Device& device : devices()) translating_errors([&] { device.trim_memory(); });
    pinned_allocator().empty_cache();
  }

  DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const Stats pools = stats();
    const std::lock_guard lock(mutex_);
    DeviceStats& own = stats_[resolved(index)];
    own.active = own.allocation;
    own.active_bytes = own.requested_bytes = own.allocated_bytes;
    auto& reserved = own.reserved_bytes[aggregate];
    reserved.current = pools.bytes_in_use + pools.bytes_pooled;
    reserved.peak = std::max({reserved.peak, reserved.current, own.allocated_bytes[aggregate].peak});
    return own;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    const std::lock_guard lock(mutex_);
    DeviceStats& own = stats_[resolved(index)];
    for (auto* each : {&own.allocation, &own.allocated_bytes}) (*each)[aggregate].reset_accumulated();
    own.num_ooms = 0;
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    const std::lock_guard lock(mutex_);
    DeviceStats& own = stats_[resolved(index)];
    for (auto* each : {&own.allocation, &own.allocated_bytes, &own.reserved_bytes})
      (*each)[aggregate].reset_peak();
  }

  std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const std::size_t total = device_at(index).properties().memory;
    return {total - std::min<std::size_t>(total, getDeviceStats(index).allocated_bytes[aggregate].current),
            total};
  }

private:
  static std::size_t slot_of(const void* data) {
    return (reinterpret_cast<std::uintptr_t>(data) - first_pointer) >> offset_bits;
  }

  void release(void* data) {
    // Declared first, so that the memory goes back outside the lock.
    Allocation ended;
    const std::lock_guard lock(mutex_);
    std::swap(ended, slots_[slot_of(data)]);
    free_slots_.push_back(slot_of(data));
    stats_[ended.device].allocation[aggregate].decrease(1);
    stats_[ended.device].allocated_bytes[aggregate].decrease(ended.bytes.numel());
  }

  mutable std::mutex mutex_;
  std::deque<Allocation> slots_;
  std::vector<std::size_t> free_slots_;
  std::uint64_t count_ = 0;
  std::map<c10::DeviceIndex, DeviceStats> stats_;
};

/// It never ends, since tensors may outlive static objects.
Allocator& allocator() {
  static auto& instance = *new Allocator;
  return instance;
}

}  // namespace

c10::DeviceAllocator& device_allocator() { return allocator(); }

at::DataPtr hold(const Tensor& bytes) { return allocator().hold(bytes); }

Location locate(const void* data) {
  Batch::launch_waiting();
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(data) % (std::uintptr_t{1} << offset_bits);
  return {allocator().find(data).bytes, static_cast<std::int64_t>(offset)};
}

Tensor bytes_at(const void* data, std::size_t count) {
  const auto [bytes, offset] = locate(data);
  return bytes.slice(0, offset, offset + static_cast<std::int64_t>(count));
}

std::uint64_t allocation_number(const void* data) {
  return data == nullptr ? 0 : allocator().find(data).number;
}

void resize_storage(const c10::Storage& storage, std::size_t size) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  at::DataPtr resized = allocator().allocate(size);
  allocator().copy_data(resized.get(), storage.mutable_data(), std::min(size, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(resized));
  storage.set_nbytes(size);
}

}  // namespace kernelry::pytorch
