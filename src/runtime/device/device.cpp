#include "core/format.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/process.hpp"
#include "runtime/device/queue_state.hpp"

namespace kernelry {
namespace detail {

DeviceState::DeviceState(Backend kind, int index, std::unique_ptr<backend::Device> driver)
    : kind_(kind),
      index_(index),
      name_(kind == Backend::cpu ? "cpu" : formatted("{}:{}", kind, index)),
      driver_(std::move(driver)),
      pool_(*driver_, name_) {}

void DeviceState::start() {
  if (!is_cpu()) process::require_not_forked();
  driver_->throw_if_lost();
  if (started()) return;
  const std::lock_guard lock(start_mutex_);
  if (started()) return;
  if (!has_context_) driver_->start();
  has_context_ = true;
  default_queue_ = QueueState::make(*this);
  started_.store(true, std::memory_order_release);
}

QueueState& DeviceState::queue() {
  start();
  QueueState* scoped = QueueState::in_scope(*this);
  return scoped ? *scoped : *default_queue_;
}

}  // namespace detail

Backend Device::backend() const { return state_->kind(); }
int Device::index() const { return state_->index(); }
const DeviceProperties& Device::properties() const { return state_->driver().properties; }

bool Device::supports(DType dtype) const {
  return (dtype != DType::f64 && dtype != DType::c64) || properties().has_f64;
}

Queue Device::queue() const { return state_->queue().handle(); }
void Device::synchronize() const { state_->queue().synchronize(); }

Queue Device::default_queue() const {
  state_->start();
  return state_->default_queue().handle();
}

void Device::trim_memory() const {
  state_->start();
  state_->pool().trim();
}

std::string to_string(const Device& device) { return detail::DeviceState::of(device).name(); }

}  // namespace kernelry
