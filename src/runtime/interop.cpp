#include <kernelry/interop.hpp>

#include "core/format.hpp"
#include "runtime/storage.hpp"
#include "runtime/views.hpp"

namespace kernelry {

using detail::DeviceState;
using detail::Storage;

namespace {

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
    if (__builtin_mul_overflow(shape[dim] - 1, strides[dim], &elements) || elements > farthest ||
        elements < -farthest) {
      fail(ErrorCode::invalid_argument, "wrap: the shape {} and strides {} span more than any memory", shape,
           strides);
    }
    (elements < 0 ? reach.before : reach.after) += std::abs(elements) * item;
  }
  return reach;
}

}  // namespace

Tensor wrap(const NativeMemory& memory, const Shape& shape, DType dtype, Device device,
            const WrapOptions& options) {
  checked_numel(shape, dtype);
  const Shape strides = options.strides.value_or(packed_strides(shape));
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
  const NativeMemory memory = native_memory(tensor);
  DeviceState& device = Storage::of(tensor).device();
  if (device.is_cpu()) return memory;
  if (device.kind() != Backend::cuda && device.kind() != Backend::hip) {
    fail(ErrorCode::backend_not_supported, "lend: {} has no streams to share", device.name());
  }
  Storage::of(tensor).lend();
  backend::Queue& queue = device.queue().driver();
  if (stream && *stream != queue.native_handle())
    device.driver().borrow_queue(*stream)->wait(*queue.record(false));
  return memory;
}

Queue wrap_queue(Device device, void* native) {
  DeviceState& state = DeviceState::of(device);
  state.start();
  return detail::QueueState::make(state, state.driver().borrow_queue(native))->handle();
}

}  // namespace kernelry
