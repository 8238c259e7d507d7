#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include <kernelry/error.hpp>
#include <kernelry/queue.hpp>

#include "runtime/device_state.hpp"
#include "runtime/staging.hpp"

namespace kernelry::detail {

class Recording;

/// What a Queue stands for: a back end's queue, and the errors that its kernels found.
class QueueState : public std::enable_shared_from_this<QueueState> {
public:
  static std::shared_ptr<QueueState> make(DeviceState& device, std::unique_ptr<backend::Queue> driver);
  static std::shared_ptr<QueueState> make(DeviceState& device) {
    return make(device, device.driver().make_queue());
  }
  /// Waits for the work.
  ~QueueState();

  /// The queue of this thread's innermost scope for the device, or null.
  static QueueState* in_scope(const DeviceState& device);
  /// A software device runs on threads of this process, which crash if its libraries are torn down meanwhile.
  static void drain_software_devices();

  static QueueState& of(const Queue& queue) { return *queue.state_; }
  Queue handle() { return Queue(shared_from_this()); }
  DeviceState& device() const { return device_; }
  backend::Queue& driver() const { return *driver_; }
  /// It expires only once the queue has ended, and so has finished its work.
  std::weak_ptr<backend::Queue> watch_driver() const { return driver_; }
  /// The driver, if this is a graph's queue. Such a queue has no lane.
  Recording* recording() const { return recording_; }
  /// Tells it from the process's other queues.
  int number() const { return number_; }
  const std::shared_ptr<Pool::Lane>& lane() const { return lane_; }

  /// The caller may reuse the values at once.
  void upload(backend::Region to, const void* values);
  /// These two wait for the work, and raise its first error.
  void download(void* values, backend::Region from);
  void synchronize();

  /// The KernelStatus that this queue's kernels write.
  backend::Region status();
  /// Follows each launch that was given the status.
  void expect_status() { has_news_.store(true, std::memory_order_release); }
  /// Keeps a fault that the CPU's executor threw, to raise it when a GPU's would be.
  void defer(const Error& error);

private:
  QueueState(DeviceState& device, std::unique_ptr<backend::Queue> driver);

  void read(void* values, backend::Region from);
  void raise_reported_error();

  DeviceState& device_;
  std::shared_ptr<backend::Queue> driver_;
  Recording* recording_;
  int number_;
  std::shared_ptr<Pool::Lane> lane_;
  Staging staging_;

  std::once_flag status_made_;
  std::unique_ptr<backend::Memory> status_;
  std::atomic<bool> has_news_ = false;
  std::mutex error_mutex_;
  std::optional<Error> deferred_;
};

}  // namespace kernelry::detail
