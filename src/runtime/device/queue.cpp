#include "core/format.hpp"
#include "runtime/device/process.hpp"
#include "runtime/device/queue_state.hpp"

namespace kernelry {
namespace {

thread_local QueueScope* innermost_scope = nullptr;

}  // namespace

namespace detail {

class EventState {
public:
  explicit EventState(QueueState& queue)
      : device_(queue.device()),
        verdicts_(queue.verdicts().list()),
        event_(queue.driver().record(true).release()) {}

  const DeviceState& device() const { return device_; }
  /// Throws if the device can no longer be used.
  const backend::Event& event() const {
    device_.start();
    return *event_;
  }
  const Verdicts::List& verdicts() const { return verdicts_; }

private:
  DeviceState& device_;
  Verdicts::List verdicts_;
  process::Owner<backend::Event> event_;
};

QueueState* QueueState::in_scope(const DeviceState& device) {
  for (const QueueScope* scope = innermost_scope; scope; scope = scope->outer_) {
    if (&scope->queue_.state_->device() == &device) return scope->queue_.state_.get();
  }
  return nullptr;
}

}  // namespace detail

bool Event::done() const { return state_->event().done(); }

void Event::synchronize() const {
  state_->event().synchronize();
  for (const auto& verdict : state_->verdicts()) {
    verdict->settle_if_failed();
    verdict->raise_if_unheard();
  }
}

double Event::milliseconds_since(const Event& start) const {
  if (&start.state_->device() != &state_->device()) {
    fail(ErrorCode::invalid_argument, "milliseconds_since: the events are of {} and {}, which share no clock",
         start.state_->device().name(), state_->device().name());
  }
  start.synchronize();
  synchronize();
  return state_->event().milliseconds_since(start.state_->event());
}

Queue::Queue(Device device) {
  detail::DeviceState::of(device).start();
  state_ = detail::QueueState::make(detail::DeviceState::of(device));
}

Device Queue::device() const { return state_->device().handle(); }

void Queue::synchronize() const {
  state_->device().start();
  state_->synchronize();
}

Event Queue::record() const {
  state_->device().start();
  return Event(std::make_shared<detail::EventState>(*state_));
}

void Queue::wait(const Event& event) const {
  if (&event.state_->device() == &state_->device()) {
    state_->driver().wait(event.state_->event());
    state_->verdicts().add(event.state_->verdicts());
  } else {
    // Only the host can wait for one driver on behalf of another.
    event.synchronize();
  }
}

void* Queue::native_handle() const { return state_->driver().native_handle(); }

QueueScope::QueueScope(Queue queue) : queue_(std::move(queue)), outer_(innermost_scope) {
  innermost_scope = this;
}

QueueScope::~QueueScope() {
  // Scopes that are not on the stack may end in any order.
  QueueScope** link = &innermost_scope;
  while (*link && *link != this) link = &(*link)->outer_;
  if (*link) *link = outer_;
}

}  // namespace kernelry
