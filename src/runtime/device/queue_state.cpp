#include "runtime/device/queue_state.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "backends/cpu/cpu.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"
#include "runtime/device/process.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/lending.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry::detail {
namespace {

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
    if (!queue.is_captured()) queue.synchronize();
  } catch (const std::exception& error) {
    log_message(error.what());
  }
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
  settle_verdicts();
  finish(*driver_);
  // No one is left to ask this queue for its errors.
  device_.default_queue().verdicts_.add(verdicts_);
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
  refuse_if_captured("an upload");
  const Span span(*this, "upload", "copy", to.size);
  if (device_.is_cpu()) {
    cpu::copy_bytes(to.memory->host + to.offset, values, to.size);
  } else {
    staging_.upload(to, values);
  }
}

void QueueState::transfer(const char* name, backend::Region to, backend::Region from) {
  refuse_if_captured("a transfer");
  const Span span(*this, name, "copy", to.size);
  driver_->copy(to, from);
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
  {
    const Span span(*this, "download", "copy", from.size);
    read(values, from);
  }
  settle_debts();
  raise_errors(false);
}

void QueueState::synchronize() {
  driver_->synchronize();
  settle_debts();
  raise_errors(true);
}

QueueState::Watch QueueState::watch() {
  // A replay puts its own status in the place of this one.
  if (recording_) return device_.default_queue().watch();
  refuse_if_captured("a kernel that can fail");
  const Verdicts::List known = verdicts_.list();
  for (const auto& verdict : known) {
    if (!verdict->is_of(*driver_) || !verdict->is_of_this_thread()) continue;
    if (Verdict::Hold hold = verdict->hold()) return {verdict, std::move(hold)};
  }
  // Threads that end without a read leave theirs open.
  constexpr int most_open = 64;
  const auto is_open = [](const auto& verdict) { return !verdict->is_settled(); };
  if (std::count_if(known.begin(), known.end(), is_open) >= most_open) settle_verdicts();
  Watch watch{std::make_shared<Verdict>(device_, *driver_)};
  watch.hold = watch.verdict->hold();
  verdicts_.add({&watch.verdict, 1});
  return watch;
}

void QueueState::refuse_if_captured(std::string_view what) const {
  if (driver_->is_captured())
    fail(ErrorCode::invalid_argument, "{} cannot be captured in another library's graph", what);
}

void QueueState::settle_debts() {
  if (device_.pool().owes_lent()) reclaim_lent(*this);
  device_.pool().settle();
}

void QueueState::settle_verdicts() {
  for (const auto& verdict : verdicts_.list()) {
    if (verdict->is_of(*driver_)) verdict->settle();
  }
}

void QueueState::raise_errors(bool of_any_thread) {
  for (const auto& verdict : verdicts_.list()) {
    if (!verdict->is_of(*driver_)) {
      verdict->settle_if_failed();
    } else if (of_any_thread || verdict->is_of_this_thread()) {
      verdict->settle();
    } else {
      continue;
    }
    verdict->raise_if_unheard();
  }
}

}  // namespace kernelry::detail
