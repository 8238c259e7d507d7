#include "runtime/memory/staging.hpp"

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>

#include "backends/cpu/cpu.hpp"

namespace kernelry {
namespace {

constexpr std::size_t buffer_size = std::size_t{4} << 20;
constexpr std::size_t alignment = 256;

}  // namespace

backend::Region Staging::reserve(std::size_t size) {
  size = std::min(size, buffer_size);
  if (used_ + size > buffer_size) {
    buffers_[current_].drained = queue_.record(false);
    current_ = 1 - current_;
    used_ = 0;
  }
  Buffer& buffer = buffers_[current_];
  if (!buffer.memory) buffer.memory = device_.allocate_staging(buffer_size);
  if (buffer.drained) buffer.drained->synchronize();
  buffer.drained.reset();
  const backend::Region room{buffer.memory.get(), used_, size};
  used_ += round_up(size, alignment);
  return room;
}

void Staging::upload(backend::Region to, const void* values) {
  const std::lock_guard lock(mutex_);
  for (std::size_t done = 0; done < to.size;) {
    const backend::Region room = reserve(to.size - done);
    cpu::copy_bytes(room.memory->host + room.offset, static_cast<const char*>(values) + done, room.size);
    queue_.copy({to.memory, to.offset + done, room.size}, room);
    done += room.size;
  }
}

void Staging::download(void* values, backend::Region from) {
  const std::lock_guard lock(mutex_);
  const auto fetch = [&](std::size_t start) {
    const backend::Region room = reserve(from.size - start);
    queue_.copy(room, {from.memory, from.offset + start, room.size});
    return room;
  };
  backend::Region arriving = fetch(0);
  for (std::size_t done = 0; done < from.size;) {
    const backend::Region part = arriving;
    if (done + part.size < from.size) {
      // The part fills its buffer, so the next goes to the other one and leaves an event after this one.
      arriving = fetch(done + part.size);
      buffers_[1 - current_].drained->synchronize();
    } else {
      queue_.synchronize();
    }
    cpu::copy_bytes(static_cast<char*>(values) + done, part.memory->host + part.offset, part.size);
    done += part.size;
  }
}

}  // namespace kernelry
