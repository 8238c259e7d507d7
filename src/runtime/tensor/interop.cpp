#include <kernelry/interop.hpp>

#include <kernelry/extend/views.hpp>

#include "core/format.hpp"
#include "core/overflow.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/lending.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {

using detail::DeviceState;
using detail::Storage;

namespace {

constinit std::atomic<StreamFinder> stream_finder = nullptr;

/// The bytes that a view reaches, from its first element's.
struct Reach {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

Reach reach_of(const Shape& shape, const Shape& strides, DType dtype) {
  if (strides.size() != shape.size()) {
    fail(ErrorCode::invalid_argument, "wrap: the shape {} cannot have the strides {}", shape, strides);
  }
  if (checked_numel(shape, dtype) == 0) return {};
  constexpr std::int64_t farthest = std::int64_t{1} << 54;
  const auto item = static_cast<std::int64_t>(item_size(dtype));
  Reach reach{0, item};
  for (int dim = 0; dim < shape.size(); ++dim) {
    std::int64_t elements = 0;
    if (multiply_overflows(shape[dim] - 1, strides[dim], elements) || elements > farthest ||
        elements < -farthest) {
      fail(ErrorCode::invalid_argument, "wrap: the shape {} and strides {} span more than any memory", shape,
           strides);
    }
    (elements < 0 ? reach.before : reach.after) += std::abs(elements) * item;
  }
  return reach;
}

/// The stream as a queue; null if the driver orders it with ours by itself.
std::unique_ptr<backend::Queue> unordered_stream(const detail::QueueState& queue, void* stream) {
  if (queue.recording() || queue.driver().is_ordered_with(stream)) return nullptr;
  return queue.device().driver().borrow_queue(stream);
}

}  // namespace

Tensor wrap(const NativeMemory& memory, const Shape& shape, DType dtype, Device device,
            const WrapOptions& options) {
  checked_numel(shape, dtype);
  const Shape strides = options.strides.value_or(contiguous_strides(shape));
  const Reach reach = reach_of(shape, strides, dtype);
  if (reach.after == 0) {
    Tensor empty = Tensor::empty(shape, dtype, device);
    if (options.release) options.release();
    return empty;
  }
  if (!memory.handle) fail(ErrorCode::invalid_argument, "wrap: the memory is null, for the shape {}", shape);

  // A buffer is used from its start, and a pointer from the view's lowest byte.
  const bool is_pointer = device.backend() != Backend::opencl && device.backend() != Backend::vulkan;
  const std::uintptr_t first =
      (is_pointer ? reinterpret_cast<std::uintptr_t>(memory.handle) : 0) + memory.byte_offset;
  if (first % item_size(dtype) != 0) {
    fail(ErrorCode::invalid_argument, "wrap: elements of {} must be aligned to {} bytes", dtype,
         item_size(dtype));
  }
  const std::int64_t offset = is_pointer ? reach.before : memory.byte_offset;
  if (offset < reach.before) fail(ErrorCode::invalid_argument, "wrap: the view starts before its buffer");

  DeviceState& state = DeviceState::of(device);
  state.start();
  if (state.pool().has_many_lent()) reclaim_lent(state.queue());
  void* start = is_pointer ? reinterpret_cast<void*>(first - offset) : memory.handle;
  auto borrowed = state.driver().borrow_memory(start, static_cast<std::size_t>(offset) + reach.after);
  return Storage::view(
      std::make_shared<Storage>(state, std::move(borrowed), memory.read_only, options.release), dtype, shape,
      strides, offset);
}

NativeMemory native_memory(const Tensor& tensor) {
  Storage& storage = Storage::of(tensor);
  const backend::Memory& memory = *Storage::region(tensor, storage.device().queue()).memory;
  void* handle = memory.handle ? memory.handle : reinterpret_cast<void*>(memory.address);
  return {handle, static_cast<std::int64_t>(memory.handle_offset) + Storage::byte_offset(tensor),
          storage.read_only()};
}

NativeMemory lend(const Tensor& tensor, std::optional<void*> stream) {
  DeviceState& device = Storage::of(tensor).device();
  if (device.queue().recording()) detail::Recording::refuse("reading a tensor");
  raise_errors(tensor);
  const NativeMemory memory = native_memory(tensor);
  if (device.is_cpu()) return memory;
  if (device.kind() != Backend::cuda && device.kind() != Backend::hip) {
    fail(ErrorCode::backend_not_supported, "lend: {} has no streams to share", device.name());
  }
  Storage::of(tensor).lend();
  if (stream) order_before_stream(device.handle(), *stream);
  return memory;
}

bool is_shared(const Tensor& tensor) { return tensor && Storage::of(tensor).is_shared(); }

void raise_errors(const Tensor& tensor) {
  Storage& storage = Storage::of(tensor);
  if (!storage.device().is_cpu() && storage.verdicts().empty()) return;
  detail::QueueState& queue = storage.device().queue();
  if (queue.recording() || queue.driver().is_captured()) return;
  storage.raise_errors();
  if (storage.device().is_cpu()) queue.raise_own_errors();
}

void order_after_stream(Device device, void* stream) {
  detail::QueueState& queue = DeviceState::of(device).queue();
  const auto other = unordered_stream(queue, stream);
  if (!other) return;
  if (other->is_captured()) {
    fail(
        ErrorCode::invalid_argument,
        "another library is capturing its stream in a graph, which would not hold this work: do it before or "
        "after, or on a queue that wraps the stream");
  }
  queue.driver().wait(*other->record(false));
}

void order_before_stream(Device device, void* stream) {
  detail::QueueState& queue = DeviceState::of(device).queue();
  const auto other = unordered_stream(queue, stream);
  if (!other) return;
  // A graph cannot wait for work outside it.
  other->is_captured() ? queue.driver().synchronize() : other->wait(*queue.driver().record(false));
}

void set_stream_finder(StreamFinder finder) { stream_finder = finder; }

void detail::reclaim_lent(QueueState& queue) {
  DeviceState& device = queue.device();
  if (queue.driver().is_captured()) return;
  const StreamFinder find = stream_finder;
  for (void* stream : find ? find(device.handle()) : std::vector<void*>()) {
    if (device.driver().borrow_queue(stream)->is_captured()) return;
  }
  device.pool().reclaim_lent();
}

Queue wrap_queue(Device device, void* native) {
  DeviceState& state = DeviceState::of(device);
  state.start();
  return detail::QueueState::make(state, state.driver().borrow_queue(native))->handle();
}

}  // namespace kernelry
