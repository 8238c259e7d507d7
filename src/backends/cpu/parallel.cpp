#include <kernelry/extend/cpu/parallel.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif
#include <utility>
#include <vector>

#include <kernelry/extend/cpu/streaming.hpp>

#include "core/interrupt.hpp"
#include "core/settings.hpp"
#include "platform/host.hpp"
#include "platform/processes.hpp"

namespace kernelry::cpu {
namespace {

using Body = std::function<void(std::int64_t, std::int64_t)>;

// Several pieces a thread even out a slow or late one.
constexpr std::int64_t pieces_per_thread = 4;
// Waking a thread costs about this much, so a worker stays up as long for the next loop.
constexpr std::chrono::microseconds spin_time{50};
constexpr std::chrono::milliseconds poll_time{50};

thread_local bool inside_piece = false;

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#if defined(__x86_64__) || defined(_M_X64)
    _mm_pause();
#endif
  }
  return true;
}

class ThreadPool {
public:
  /// False if another thread's loop has the pool.
  bool try_run(int threads, std::int64_t count, std::int64_t pieces, const Body& body) {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return false;
    if (threads != threads_) resize(threads);

    body_ = &body;
    count_ = count;
    pieces_ = pieces;
    unfinished_ = pieces;
    unclaimed_ = pieces;
    if (sleepers_ > 0) wake(work_arrived_);
    run_pieces();

    wait_for_pieces();
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

private:
  void resize(int threads) {
    stopping_ = true;
    wake(work_arrived_);
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
    threads_ = threads;
    try {
      for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      log_message("the system refused a thread, so the CPU uses fewer");
    }
  }

  void serve() {
    stop_helping_when(failed_);
    const auto called = [&] { return unclaimed_ > 0 || stopping_; };
    while (!stopping_) {
      if (!spin_until(called)) sleep_until(work_arrived_, called, std::chrono::hours(1));
      run_pieces();
    }
  }

  // The loop's fields are read only after a claim, and stay fixed until every claimed piece has finished.
  void run_pieces() {
    inside_piece = true;
    std::int64_t left = unclaimed_;
    while (left > 0) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      const std::int64_t piece = pieces_ - left;
      unless_failed([&] { (*body_)(start_of(piece), start_of(piece + 1)); });
      finish_streaming();
      if (--unfinished_ == 0 && sleepers_ > 0) wake(work_finished_);
      left = unclaimed_;
    }
    inside_piece = false;
  }

  /// Only the caller's thread hears of an interrupt, so it wakes to ask.
  void wait_for_pieces() {
    const auto finished = [&] { return unfinished_ == 0; };
    if (spin_until(finished)) return;
    inside_piece = true;
    while (!sleep_until(work_finished_, finished, poll_time)) unless_failed(poll_interrupt);
    inside_piece = false;
  }

  template <class Step>
  void unless_failed(Step step) {
    try {
      if (!failed_) step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  std::int64_t start_of(std::int64_t piece) const {
    return count_ / pieces_ * piece + std::min(piece, count_ % pieces_);
  }

  template <class Condition>
  bool sleep_until(std::condition_variable& signal, Condition condition, std::chrono::milliseconds longest) {
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    const bool holds = signal.wait_for(lock, longest, condition);
    --sleepers_;
    return holds;
  }

  void wake(std::condition_variable& signal) {
    // Passing through the lock waits out a thread that is between its check and its sleep.
    { const std::lock_guard lock(sleep_mutex_); }
    signal.notify_all();
  }

  std::mutex turn_;
  std::vector<std::thread> workers_;
  int threads_ = 1;

  const Body* body_ = nullptr;
  std::int64_t count_ = 0;
  std::int64_t pieces_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
  std::atomic<std::int64_t> unclaimed_ = 0;
  std::atomic<std::int64_t> unfinished_ = 0;

  std::mutex sleep_mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_finished_;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
};

ThreadPool& pool() {
  // A forked child has none of the workers, so it starts a pool of its own.
  static ThreadPool* instance = [] {
    platform::on_fork({.in_child = [] { instance = new ThreadPool; }});
    return new ThreadPool;
  }();
  return *instance;
}

}  // namespace

int thread_count() {
  static const int processors = platform::usable_processors();
  const int chosen = threads_setting();
  return chosen > 0 ? chosen : processors;
}

void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  if (count <= 0) return;
  const std::int64_t most_pieces = count / std::max<std::int64_t>(grain, 1);
  if (most_pieces > 1 && !inside_piece) {
    const int threads = thread_count();
    // A whole number of pieces for each thread, so that none is left waiting for the last.
    const std::int64_t pieces =
        most_pieces < threads ? most_pieces : std::min(most_pieces / threads, pieces_per_thread) * threads;
    if (threads > 1 && pool().try_run(threads, count, pieces, body)) return;
  }
  body(0, count);
  finish_streaming();
}

}  // namespace kernelry::cpu
