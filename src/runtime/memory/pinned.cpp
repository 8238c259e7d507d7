#include <kernelry/pinned.hpp>

#include <map>

#include <kernelry/extend/views.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/device/process.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {

using detail::DeviceState;
using detail::QueueState;
using detail::Storage;

class PinnedMemory::State {
public:
  State(DeviceState& device, std::size_t size) : device(device), size(size) {
    device.start();
    if (const std::size_t most = device.driver().properties.max_allocation; size > most) {
      fail(ErrorCode::out_of_memory, "out of memory: {} pins at most {} bytes at once, and is asked for {}",
           device.name(), most, size);
    }
    memory = device.driver().allocate_staging(std::max<std::size_t>(size, 1));
  }

  ~State() {
    try {
      wait();
    } catch (const std::exception& error) {
      log_message(error.what());
    }
  }

  /// Where the tensor's values lie here, or would.
  backend::Region room_for(const char* name, const Tensor& tensor, std::size_t offset) const {
    if (&Storage::of(tensor).device() != &device) {
      fail(ErrorCode::invalid_argument, "{}: the tensor is on {}, and the memory is pinned for {}", name,
           tensor.device(), device.name());
    }
    if (!tensor.is_contiguous()) fail(ErrorCode::invalid_argument, "{}: the tensor must be contiguous", name);
    const std::size_t length = Storage::region(tensor).size;
    if (offset > size || length > size - offset) {
      fail(ErrorCode::invalid_argument, "{}: {} bytes from {} on pass the end of the pinned memory's {}",
           name, length, offset, size);
    }
    if (device.queue().recording()) detail::Recording::refuse("a copy between devices");
    return {memory.get(), offset, length};
  }

  void transfer(const char* name, QueueState& queue, backend::Region to, backend::Region from) {
    if (to.size == 0) return;
    const std::lock_guard lock(mutex_);
    queue.transfer(name, to, from);
    last_transfers_[queue.number()] = queue.driver().record(false);
  }

  bool done() {
    const std::lock_guard lock(mutex_);
    std::erase_if(last_transfers_, [](const auto& it) { return it.second->done(); });
    return last_transfers_.empty();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    const auto awaited = last_transfers_;
    lock.unlock();
    for (const auto& [queue, event] : awaited) event->synchronize();
  }

  DeviceState& device;
  std::size_t size;
  std::unique_ptr<backend::Memory> memory;
  /// Of the downloaded values.
  detail::Verdicts verdicts;

private:
  std::mutex mutex_;
  /// By their queues' numbers.
  std::map<int, std::shared_ptr<backend::Event>> last_transfers_;
};

PinnedMemory::PinnedMemory(Device device, std::size_t size)
    : state_(new State(DeviceState::of(device), size), process::Release()) {}

Device PinnedMemory::device() const { return state_->device.handle(); }

std::span<std::byte> PinnedMemory::bytes() const { return {state_->memory->host, state_->size}; }

void PinnedMemory::upload(const Tensor& to, std::size_t offset) const {
  const backend::Region room = state_->room_for("upload", to, offset);
  if (is_read_only(to)) fail(ErrorCode::invalid_argument, "upload: the tensor is read-only");
  QueueState& queue = state_->device.queue();
  state_->transfer("upload", queue, Storage::region(to, queue), room);
  Storage::of(to).note_write();
}

void PinnedMemory::download(const Tensor& from, std::size_t offset) const {
  const backend::Region room = state_->room_for("download", from, offset);
  QueueState& queue = state_->device.queue();
  state_->transfer("download", queue, room, Storage::region(from, queue));
  state_->verdicts.add(Storage::of(from).verdicts());
}

bool PinnedMemory::done() const {
  state_->device.start();
  return state_->done();
}

void PinnedMemory::synchronize() const {
  state_->device.start();
  state_->wait();
  for (const auto& verdict : state_->verdicts.list()) {
    verdict->settle_if_failed();
    verdict->raise_if_unheard();
  }
}

}  // namespace kernelry
