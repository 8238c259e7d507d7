// The objects behind the C ABI's opaque handles.
#pragma once

#include <atomic>
#include <string>

#include <kernelry/graph.hpp>
#include <kernelry/kernel.hpp>
#include <kernelry/queue.hpp>

#include "capi/boundary.hpp"

namespace kernelry::capi {

template <class Object>
struct Counted {
  explicit Counted(Object held) : object(std::move(held)) {}

  Object object;
  std::atomic<std::size_t> references = 1;
};

}  // namespace kernelry::capi

struct kr_device {
  kernelry::Device object;
  std::string id;
};
struct kr_queue : kernelry::capi::Counted<kernelry::Queue> {
  using Counted::Counted;
};
struct kr_event : kernelry::capi::Counted<kernelry::Event> {
  using Counted::Counted;
};
struct kr_tensor : kernelry::capi::Counted<kernelry::Tensor> {
  using Counted::Counted;
};
struct kr_graph : kernelry::capi::Counted<kernelry::Graph> {
  using Counted::Counted;
};
struct kr_kernel : kernelry::capi::Counted<kernelry::Kernel> {
  using Counted::Counted;
};

namespace kernelry::capi {

/// A device has one handle, so handles compare as devices do.
const kr_device* handle_of(Device device);

template <class Handle>
const auto& object_of(const Handle* handle, std::string_view name) {
  return required(handle, name)->object;
}

/// The handle is allocated before its object is made, so nothing can fail after `make`.
template <class Handle, class Make>
kr_status give_handle(Handle** output, Make make, const char* function = __builtin_FUNCTION()) {
  const auto allocate = [&] { return new Handle(make()); };
  return give(output, allocate, function);
}

template <class Handle>
void retain(Handle* handle) noexcept {
  if (handle) ++handle->references;
}

template <class Handle>
void release(Handle* handle) noexcept {
  if (handle && --handle->references == 0) delete handle;
}

/// While it lives, this thread's work goes to the queue that a call was given.
class OnQueue {
public:
  explicit OnQueue(const kr_queue* queue)
      : device_(object_of(queue, "queue").device()), scope_(queue->object) {}

  Device device() const { return device_; }

  /// Work for another device would silently go to that device's default queue.
  void check(Device device, std::string_view name) const {
    if (device != device_) refuse("{} is on {}, and the queue is on {}", name, device, device_);
  }

  /// The object of a tensor or kernel, which must be on the queue's device.
  template <class Handle>
  const auto& local(const Handle* handle, std::string_view name) const {
    check(object_of(handle, name).device(), name);
    return handle->object;
  }

private:
  Device device_;
  QueueScope scope_;
};

}  // namespace kernelry::capi
