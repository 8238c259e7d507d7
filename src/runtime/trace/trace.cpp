#include "runtime/trace/trace.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <utility>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/processes.hpp"
#include "runtime/device/process.hpp"
#include "runtime/device/queue_state.hpp"

namespace kernelry::detail {
namespace {

/// Reading the events makes the host wait, and holding them takes the driver's memory.
constexpr std::size_t most_pending = 4096;

struct Pending {
  std::unique_ptr<Span::Open> span;
  DeviceState* device;
};

struct Collector {
  std::mutex mutex;
  std::vector<Trace*> traces;
  std::vector<Pending> pending;
};

Collector& collector() {
  static Collector& instance = *new Collector;
  return instance;
}

thread_local Span* cpu_span = nullptr;
thread_local const std::string* running_variant = nullptr;

double now_us() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

/// An event whose time on the host's clock is known.
struct Anchor {
  explicit Anchor(DeviceState& device) : event(device.default_queue().driver().record(true)) {
    event->synchronize();
    event = device.default_queue().driver().record(true);
    event->synchronize();
    time_us = now_us();
  }

  std::unique_ptr<backend::Event> event;
  double time_us = 0;
};

}  // namespace

Trace::Trace() {
  const std::lock_guard lock(collector().mutex);
  collect();
  collector().traces.push_back(this);
  is_tracing = true;
}

void Trace::stop() noexcept {
  const std::lock_guard lock(collector().mutex);
  collect();
  std::erase(collector().traces, this);
  is_tracing = !collector().traces.empty();
}

std::vector<TraceRecord> Trace::records() const {
  const std::lock_guard lock(collector().mutex);
  collect();
  return records_;
}

void Trace::collect() noexcept {
  if (!process::may_release() && std::any_of(collector().pending.begin(), collector().pending.end(),
                                             [](const Pending& each) { return each.span->end != nullptr; }))
    return;
  std::map<DeviceState*, Anchor> anchors;
  for (const auto& [span, device] : std::exchange(collector().pending, {})) {
    try {
      if (span->end) {
        span->end->synchronize();
        const Anchor& anchor = anchors.try_emplace(device, *device).first->second;
        span->record.start_us = anchor.time_us - 1000 * anchor.event->milliseconds_since(*span->start);
        span->record.duration_us = 1000 * span->end->milliseconds_since(*span->start);
      }
      for (Trace* trace : collector().traces) trace->records_.push_back(span->record);
    } catch (const std::exception&) {
      // The queue's own reads report a lost device.
    }
  }
}

void InVariant::enter(const std::string& title, bool is_cpu_code) {
  outer_ = std::exchange(running_variant, &title);
  if (is_cpu_code && cpu_span && std::exchange(cpu_span->gives_way_, false))
    cpu_span->open_->record.variant = title;
}

void InVariant::leave() const { running_variant = outer_; }

void Span::begin(QueueState* queue, std::string_view name, const char* category, std::size_t bytes) {
  const bool is_cpu = queue && queue->device().is_cpu();
  if (is_cpu && cpu_span && cpu_span->gives_way_ && !gives_way_ && category == std::string_view("kernel"))
    std::exchange(cpu_span, nullptr)->open_.reset();
  if ((queue && queue->recording()) || (is_cpu && cpu_span)) return;
  const std::string track = queue && !is_cpu
                                ? formatted("{}, queue {}", queue->device().name(), queue->number())
                                : formatted("{}, thread {}", is_cpu ? "cpu" : "host", platform::thread_id());
  auto start = queue && !is_cpu ? queue->driver().record(true) : nullptr;
  const double now = now_us();
  open_ = std::make_unique<Open>(Open{
      {std::string(name), category, track, now, 0, bytes, queue && running_variant ? *running_variant : "",
       queue ? std::optional(queue->device().handle()) : std::nullopt, now, std::this_thread::get_id()},
      queue,
      std::move(start)});
  if (is_cpu) cpu_span = this;
}

void Span::begin_operator(std::string_view name, Device device) {
  gives_way_ = true;
  if (device.is_cpu()) begin(&DeviceState::of(device).queue(), name, "kernel", 0);
}

void Span::end() noexcept {
  DeviceState* device = open_->queue ? &open_->queue->device() : nullptr;
  if (device && device->is_cpu()) cpu_span = nullptr;
  open_->record.duration_us = now_us() - open_->record.start_us;
  try {
    if (open_->start) open_->end = open_->queue->driver().record(true);
    const std::lock_guard lock(collector().mutex);
    if (collector().traces.empty()) return;
    collector().pending.push_back({std::move(open_), device});
    if (collector().pending.size() >= most_pending) Trace::collect();
  } catch (const std::exception& error) {
    log_message(error.what());
  }
}

}  // namespace kernelry::detail
