#include "runtime/device/verdict.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "core/format.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/printed_text.hpp"
#include "runtime/launch/kernel_tags.hpp"

namespace kernelry::detail {
namespace {

/// A new thread may get an ended one's std::thread::id.
int this_thread_number() {
  static constinit std::atomic<int> threads_seen = 0;
  static constinit thread_local int number = 0;
  if (number == 0) number = ++threads_seen;
  return number;
}

backend::Region whole(const std::unique_ptr<backend::Memory>& status) {
  return {status.get(), 0, sizeof(KernelStatus)};
}

void clear(const Verdict::Status& status, backend::Queue& queue) {
  std::memset(status.on_host->host, 0, sizeof(KernelStatus));
  queue.copy(whole(status.on_device), whole(status.on_host));
  queue.synchronize();
}

Verdict::Status take_status(DeviceState& device) {
  Verdict::Spares& spares = device.spare_statuses();
  if (const std::lock_guard lock(spares.mutex); !spares.statuses.empty()) {
    Verdict::Status status = std::move(spares.statuses.back());
    spares.statuses.pop_back();
    return status;
  }
  backend::Device& driver = device.driver();
  Verdict::Status status{driver.allocate(status_buffer_size), driver.allocate_staging(sizeof(KernelStatus)),
                         driver.make_queue()};
  clear(status, *status.side_queue);
  return status;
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

Verdict::Verdict(DeviceState& device, backend::Queue& queue)
    : device_(device), queue_(&queue), thread_(this_thread_number()), status_(take_status(device)) {}

bool Verdict::is_of_this_thread() const { return thread_ == this_thread_number(); }

Verdict::Hold Verdict::hold() {
  if (is_closed_) return {};
  mutex_.lock();
  ++holds_;
  Hold hold(this);
  return is_closed_ ? Hold() : std::move(hold);
}

void Verdict::Release::operator()(Verdict* verdict) const {
  --verdict->holds_;
  verdict->mutex_.unlock();
}

void Verdict::fail(std::string_view kernel, const Error& error) {
  if (!error_) error_ = Error(error.code(), formatted("{}: {}", kernel, error.what()));
}

KernelStatus Verdict::read(backend::Queue& queue) const {
  queue.copy(whole(status_.on_host), whole(status_.on_device));
  queue.synchronize();
  KernelStatus status{};
  std::memcpy(&status, status_.on_host->host, sizeof status);
  return status;
}

void Verdict::print_log(std::uint32_t words) const {
  const std::size_t kept = std::min(words, print_log_words);
  const std::size_t size = kept * sizeof(std::uint32_t);
  const std::unique_ptr<backend::Memory> log = device_.driver().allocate_staging(size);
  queue_->copy({log.get(), 0, size}, {status_.on_device.get(), sizeof(KernelStatus), size});
  queue_->synchronize();
  std::string text = printed_lines({reinterpret_cast<const std::uint32_t*>(log->host), kept});
  if (kept < words)
    text += formatted("(kernels printed more than {} KiB since the last read, and the rest is lost)\n",
                      size >> 10);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void Verdict::settle() {
  if (is_settled_) return;
  is_closed_ = true;
  const std::lock_guard lock(mutex_);
  if (is_settled_ || holds_ > 0) return;
  try {
    const KernelStatus reported = read(*queue_);
    if (reported.printed_words != 0) print_log(reported.printed_words);
    if (reported.code != 0) error_ = error_of(reported, device_);
    if (reported.code != 0 || reported.printed_words != 0) clear(status_, *queue_);
    const std::lock_guard spares_lock(device_.spare_statuses().mutex);
    device_.spare_statuses().statuses.push_back(std::move(status_));
  } catch (const Error& error) {
    error_ = error;
  }
  is_settled_ = true;
}

void Verdict::settle_if_failed() {
  const std::lock_guard lock(mutex_);
  if (!is_settled_ && (error_ || read(*status_.side_queue).code != 0)) settle();
}

bool Verdict::has_told(int thread) const {
  const std::lock_guard lock(mutex_);
  return std::count(threads_told_.begin(), threads_told_.end(), thread) > 0;
}

bool Verdict::is_past() const {
  return is_settled_ && (!error_ || (has_told(thread_) && has_told(this_thread_number())));
}

void Verdict::raise() {
  if (!is_settled_ || !error_ || has_told(this_thread_number())) return;
  const std::lock_guard lock(mutex_);
  threads_told_.push_back(this_thread_number());
  throw Error(*error_);
}

void Verdict::raise_if_unheard() {
  const std::lock_guard lock(mutex_);
  if (is_of_this_thread() || threads_told_.empty()) raise();
}

Verdicts::List Verdicts::list() const {
  if (empty()) return {};
  const std::lock_guard lock(mutex_);
  std::erase_if(list_, [](const auto& verdict) { return verdict->has_passed(); });
  has_any_.store(!list_.empty(), std::memory_order_release);
  return list_;
}

void Verdicts::add(std::span<const std::shared_ptr<Verdict>> verdicts) {
  if (verdicts.empty() && empty()) return;
  const std::lock_guard lock(mutex_);
  for (const auto& verdict : verdicts) {
    if (std::find(list_.begin(), list_.end(), verdict) == list_.end()) list_.push_back(verdict);
  }
  std::erase_if(list_, [](const auto& verdict) { return verdict->is_past(); });
  has_any_.store(!list_.empty(), std::memory_order_release);
}

}  // namespace kernelry::detail
