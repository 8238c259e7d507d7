#pragma once

#include <functional>
#include <memory>

#include <kernelry/queue.hpp>

namespace kernelry {

/// Calls that are recorded once, and replayed at little cost to the host. It keeps their tensors alive and
/// freezes their attributes. Copies share the graph.
class KERNELRY_API Graph {
public:
  /// Starts recording: until finish(), the work that goes to queue() is kept, and has no effect.
  explicit Graph(Device device);
  /// Records the work that the body gives the device on this thread.
  static Graph record(Device device, const std::function<void()>& body);

  /// One thread at a time may use it. Reading from it, or ordering it with events, is invalid_argument.
  Queue queue() const { return queue_; }
  void finish() const;
  /// Queues the work on the device's current queue.
  void replay() const;

private:
  Queue queue_;
};

}  // namespace kernelry
