#include "runtime/queue_state.hpp"

#include <set>
#include <utility>

#include "backends/cpu/cpu.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/kernel_tags.hpp"
#include "runtime/process.hpp"
#include "runtime/recording.hpp"
#include "runtime/trace.hpp"

namespace kernelry::detail {
namespace {

constexpr KernelStatus no_failure{};
constinit std::atomic<int> queues_made = 0;

struct SoftwareQueues {
  std::mutex mutex;
  std::set<backend::Queue*> queues;
};

SoftwareQueues& software_queues() {
  static SoftwareQueues& instance = *new SoftwareQueues;
  return instance;
}

bool is_software(const DeviceState& device) { return !device.is_cpu() && !device.driver().properties.is_gpu; }

void finish(backend::Queue& queue) noexcept {
  try {
    queue.synchronize();
  } catch (const std::exception& error) {
    log_message(error.what());
  }
}

Error error_of(const KernelStatus& status, const DeviceState& device) {
  const std::string kernel = tagged_name(status.tag);
  if (status.code == loop_limit_status) {
    return {
        ErrorCode::launch_failed,
        formatted("{}: the loops of one thread ran past {} iterations in all, where {} stops them, so the "
                  "results are wrong: spread the work over more threads or launches",
                  kernel, device.driver().properties.loop_limit, device.name())};
  }
  const auto code = static_cast<ErrorCode>(status.code);
  if (code == ErrorCode::index_out_of_range) {
    return {code, formatted("{}: index {} is out of range", kernel, status.value)};
  }
  return {code, formatted("{}: the kernel reported {}, with the value {}", kernel, code, status.value)};
}

}  // namespace

QueueState::QueueState(DeviceState& device, std::unique_ptr<backend::Queue> driver)
    : device_(device),
      driver_(std::move(driver)),
      recording_(dynamic_cast<Recording*>(driver_.get())),
      number_(queues_made++),
      lane_(recording_ ? nullptr : device.pool().open(*driver_)),
      staging_(device.driver(), *driver_) {
  if (recording_ || !is_software(device)) return;
  const std::lock_guard lock(software_queues().mutex);
  software_queues().queues.insert(driver_.get());
}

std::shared_ptr<QueueState> QueueState::make(DeviceState& device, std::unique_ptr<backend::Queue> driver) {
  return {new QueueState(device, std::move(driver)), process::Release()};
}

QueueState::~QueueState() {
  if (recording_) return;
  finish(*driver_);
  device_.pool().close(*lane_);
  device_.pool().settle();
  if (!is_software(device_)) return;
  const std::lock_guard lock(software_queues().mutex);
  software_queues().queues.erase(driver_.get());
}

void QueueState::drain_software_devices() {
  const std::lock_guard lock(software_queues().mutex);
  for (backend::Queue* queue : software_queues().queues) finish(*queue);
}

void QueueState::upload(backend::Region to, const void* values) {
  const Span span(*this, "upload", "copy", to.size);
  if (device_.is_cpu()) {
    cpu::copy_bytes(to.memory->host + to.offset, values, to.size);
  } else {
    staging_.upload(to, values);
  }
}

void QueueState::read(void* values, backend::Region from) {
  if (device_.is_cpu()) {
    cpu::copy_bytes(values, from.memory->host + from.offset, from.size);
  } else if (from.size == 0) {
    driver_->synchronize();
  } else {
    staging_.download(values, from);
  }
}

void QueueState::download(void* values, backend::Region from) {
  if (recording_) Recording::refuse("reading a tensor");
  {
    const Span span(*this, "download", "copy", from.size);
    read(values, from);
  }
  device_.pool().settle();
  raise_reported_error();
}

void QueueState::synchronize() {
  driver_->synchronize();
  device_.pool().settle();
  raise_reported_error();
}

backend::Region QueueState::status() {
  // A replay puts its own queue's in the place of this one.
  if (recording_) return device_.default_queue().status();
  std::call_once(status_made_, [&] {
    status_ = device_.driver().allocate(sizeof(KernelStatus));
    upload({status_.get(), 0, sizeof(KernelStatus)}, &no_failure);
  });
  return {status_.get(), 0, sizeof(KernelStatus)};
}

void QueueState::defer(const Error& error) {
  const std::lock_guard lock(error_mutex_);
  if (!deferred_) deferred_ = error;
  expect_status();
}

void QueueState::raise_reported_error() {
  if (!has_news_.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(error_mutex_);
  if (!has_news_.exchange(false)) return;
  KernelStatus reported{};
  read(&reported, status());
  const std::optional<Error> deferred = std::exchange(deferred_, std::nullopt);
  if (reported.code != 0) {
    upload(status(), &no_failure);
    throw error_of(reported, device_);
  }
  if (deferred) throw Error(*deferred);
}

}  // namespace kernelry::detail
