#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include <kernelry/device.hpp>

#include "core/backend.hpp"
#include "runtime/device/verdict.hpp"
#include "runtime/memory/pool.hpp"

namespace kernelry::detail {

class QueueState;

/// What a Device stands for. It is never destroyed.
class DeviceState {
public:
  DeviceState(Backend kind, int index, std::unique_ptr<backend::Device> driver);

  static DeviceState& of(Device device) { return *device.state_; }
  Device handle() { return Device(this); }

  Backend kind() const { return kind_; }
  int index() const { return index_; }
  bool is_cpu() const { return kind_ == Backend::cpu; }
  const std::string& name() const { return name_; }
  /// Its properties, target and limits may be read at any time; the rest needs start().
  backend::Device& driver() const { return *driver_; }
  Pool& pool() { return pool_; }
  Verdict::Spares& spare_statuses() { return spare_statuses_; }

  /// Makes the context and the default queue, the first time. Throws if the device is lost, or was a parent
  /// process's.
  void start();
  bool started() const { return started_.load(std::memory_order_acquire); }
  /// Needs start().
  QueueState& default_queue() const { return *default_queue_; }
  /// Starts the device, and gives the queue that this thread's work goes to.
  QueueState& queue();

private:
  Backend kind_;
  int index_;
  std::string name_;
  std::unique_ptr<backend::Device> driver_;
  Pool pool_;
  Verdict::Spares spare_statuses_;

  std::mutex start_mutex_;
  bool has_context_ = false;
  std::atomic<bool> started_ = false;
  std::shared_ptr<QueueState> default_queue_;
};

}  // namespace kernelry::detail
