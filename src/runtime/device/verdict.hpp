// An error that a kernel finds is known only later. Until then, all that depends on the kernel holds its
// verdict: its queue, the events after it, its results, and what is computed from those.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <kernelry/error.hpp>

#include "core/backend.hpp"

namespace kernelry::detail {

class DeviceState;

/// Whether the kernels that one thread gave one queue have failed, from one look at their status to the next.
class Verdict {
public:
  /// A KernelStatus of zeros, and the means to read it. A device keeps its spare ones.
  struct Status {
    std::unique_ptr<backend::Memory> on_device;
    std::unique_ptr<backend::Memory> on_host;
    /// Reads it while the verdict's own queue is busy.
    std::unique_ptr<backend::Queue> side_queue;
  };
  struct Spares {
    std::mutex mutex;
    std::vector<Status> statuses;
  };
  struct Release {
    void operator()(Verdict* verdict) const;
  };
  /// Keeps the verdict from being settled, while a kernel that counts towards it is queued.
  using Hold = std::unique_ptr<Verdict, Release>;

  /// For this thread. The queue must settle it before it ends.
  Verdict(DeviceState& device, backend::Queue& queue);

  bool is_of(const backend::Queue& queue) const { return queue_ == &queue; }
  bool is_of_this_thread() const;

  /// Null if the verdict is settled, or about to be.
  Hold hold();
  /// These two need a hold. The second takes an error that a kernel threw on the CPU.
  backend::Region status() const { return {status_.on_device.get(), 0, status_buffer_size}; }
  void fail(std::string_view kernel, const Error& error);

  /// Waits for the queue, reads the status, and writes what kernels printed. It does nothing under this
  /// thread's own hold, where a signal handler may call it.
  void settle();
  /// Settles it only if a kernel that has ended has failed, so it does not wait for later work.
  void settle_if_failed();

  bool is_settled() const { return is_settled_; }
  bool has_passed() const { return is_settled_ && !error_; }
  /// Whether it passed, or both its own thread and this one have had its error.
  bool is_past() const;
  /// Throws its error, if it is settled with one that this thread has not had.
  void raise();
  /// The same, unless it is another thread's, and some thread has had it.
  void raise_if_unheard();

private:
  bool has_told(int thread) const;
  KernelStatus read(backend::Queue& queue) const;
  void print_log(std::uint32_t words) const;

  DeviceState& device_;
  backend::Queue* const queue_;
  const int thread_;
  mutable std::recursive_mutex mutex_;
  int holds_ = 0;
  Status status_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_settled_ = false;
  std::optional<Error> error_;
  std::vector<int> threads_told_;
};

/// The verdicts that something depends on. Any thread may use it, and an empty one costs no lock.
class Verdicts {
public:
  using List = std::vector<std::shared_ptr<Verdict>>;

  bool empty() const { return !has_any_.load(std::memory_order_acquire); }
  /// Without those that have passed.
  List list() const;
  /// Also drops those that are past.
  void add(std::span<const std::shared_ptr<Verdict>> verdicts);
  void add(const Verdicts& others) {
    if (!others.empty() && &others != this) add(others.list());
  }

private:
  mutable std::mutex mutex_;
  mutable List list_;
  mutable std::atomic<bool> has_any_ = false;
};

}  // namespace kernelry::detail
