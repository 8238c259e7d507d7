#pragma once

#include <memory>

#include <kernelry/queue.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/staging.hpp"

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
  /// Only queues the copy. One side is staging memory.
  void transfer(const char* name, backend::Region to, backend::Region from);
  /// Waits for the work, and raises the first error of this thread's kernels.
  void download(void* values, backend::Region from);
  /// The same for any thread's.
  void synchronize();
  /// Raises as download does. The work must have ended.
  void raise_own_errors() { raise_errors(false); }

  struct Watch {
    std::shared_ptr<Verdict> verdict;
    Verdict::Hold hold;
  };
  /// The verdict that this thread's next kernel counts towards.
  Watch watch();
  /// Its own, and those of work that it waits for.
  Verdicts& verdicts() { return verdicts_; }

private:
  QueueState(DeviceState& device, std::unique_ptr<backend::Queue> driver);

  void read(void* values, backend::Region from);
  void refuse_if_captured(std::string_view what) const;
  void settle_debts();
  void settle_verdicts();
  void raise_errors(bool of_any_thread);

  DeviceState& device_;
  std::shared_ptr<backend::Queue> driver_;
  Recording* recording_;
  int number_;
  std::shared_ptr<Pool::Lane> lane_;
  Staging staging_;
  Verdicts verdicts_;
};

}  // namespace kernelry::detail
