// Sharing memory and streams with other libraries.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <kernelry/queue.hpp>
#include <kernelry/tensor.hpp>

namespace kernelry {

/// A place in a device's memory. The struct only ever grows at its end.
struct NativeMemory {
  /// A host pointer, a CUDA or HIP pointer, a cl_mem or a VkBuffer.
  void* handle = nullptr;
  /// From there to the first element.
  std::int64_t byte_offset = 0;
  /// Writing to it is invalid_argument.
  bool read_only = false;
};

/// The struct only ever grows at its end.
struct WrapOptions {
  /// In elements; row-major if unset.
  std::optional<Shape> strides;
  /// Called once, on any thread, when no tensor and no queued work uses the memory. If wrap throws, it is
  /// not called.
  std::function<void()> release;
};

/// A tensor on the caller's host pointer, CUDA or HIP pointer or cl_mem, with no copy. The elements must be
/// aligned to their size, and a cl_mem must belong to the context of device.queue().native_handle().
KERNELRY_API Tensor wrap(const NativeMemory& memory, const Shape& shape, DType dtype, Device device,
                         const WrapOptions& options = {});

/// Where the tensor lies, for work that the caller puts on tensor.device().queue().native_handle().
KERNELRY_API NativeMemory native_memory(const Tensor& tensor);

/// The same, for work on any CUDA or HIP stream. `stream`, if given, waits for this thread's queue. Once the
/// tensor is gone, its memory is reused only after all the work that the device had been given by then. It
/// calls raise_errors first.
KERNELRY_API NativeMemory lend(const Tensor& tensor, std::optional<void*> stream);

/// Whether the tensor was wrapped or lent.
KERNELRY_API bool is_shared(const Tensor& tensor);

/// Raises the error that reading the tensor would, for a caller that uses its memory directly. It waits only
/// if its values come from a kernel that can fail.
KERNELRY_API void raise_errors(const Tensor& tensor);

/// These order this thread's queue for the device with a CUDA or HIP stream: its later work follows the
/// stream's so far, or the other way round. The default stream needs neither, unless the queue is wrapped.
KERNELRY_API void order_after_stream(Device device, void* stream);
KERNELRY_API void order_before_stream(Device device, void* stream);

/// Gives the streams on which other libraries would put this thread's work for the device. While one is being
/// captured in a graph, lent memory is not taken back, since the wait for that would spoil the capture.
using StreamFinder = std::vector<void*> (*)(Device device);
KERNELRY_API void set_stream_finder(StreamFinder finder);

/// A queue on the caller's CUDA or HIP stream or cl_command_queue, which must outlive it. Its end waits for
/// its work.
KERNELRY_API Queue wrap_queue(Device device, void* native);

}  // namespace kernelry
