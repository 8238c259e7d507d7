#pragma once

#include <memory>

#include <kernelry/device.hpp>

namespace kernelry {

namespace detail {
class EventState;
class QueueState;
}  // namespace detail

/// A point in a queue's work.
class KERNELRY_API Event {
public:
  bool done() const;
  void synchronize() const;
  /// The device's time from an earlier event of the same device to this one. Waits for both.
  double milliseconds_since(const Event& start) const;

private:
  friend class Queue;
  explicit Event(std::shared_ptr<detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

/// Work that runs in order on one device. Copies share the queue, and any thread may use it.
class KERNELRY_API Queue {
public:
  /// Makes a new queue.
  explicit Queue(Device device);

  Device device() const;
  /// Waits for all of the queue's work, and raises an error that its kernels reported.
  void synchronize() const;
  Event record() const;
  /// Holds back later work until the event is done.
  void wait(const Event& event) const;
  /// The CUstream, cl_command_queue or VkQueue; null on the CPU.
  void* native_handle() const;

  friend bool operator==(const Queue&, const Queue&) = default;

private:
  friend detail::QueueState;
  explicit Queue(std::shared_ptr<detail::QueueState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::QueueState> state_;
};

/// While it lives, this thread's work for the queue's device goes to the queue.
class KERNELRY_API QueueScope {
public:
  explicit QueueScope(Queue queue);
  ~QueueScope();
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;

private:
  friend detail::QueueState;

  Queue queue_;
  QueueScope* outer_;
};

}  // namespace kernelry
