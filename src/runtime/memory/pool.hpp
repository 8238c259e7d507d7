// A device's memory, reused in queue order: a block that only one queue used is free for that queue at once,
// while its work is still running. A block that several used carries their events.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"

namespace kernelry {

class Pool {
public:
  /// The pool's record of a queue. Blocks may hold it after the queue has gone.
  struct Lane;

  struct Block {
    std::unique_ptr<backend::Memory> memory;
    /// The queue that it was taken for, or null for a caller's memory; and the others that have used it.
    std::shared_ptr<Lane> home;
    std::vector<std::shared_ptr<Lane>> guests;
    /// Work on its former contents may still be ahead in the home queue.
    bool recycled = false;
    /// Another library may have used it, on streams of its own.
    bool lent = false;
    /// It was taken for another library's graph, which may be replayed at any time.
    bool captured = false;
  };

  Pool(backend::Device& device, std::string device_name) : device_(device), name_(std::move(device_name)) {}

  std::shared_ptr<Lane> open(backend::Queue& queue);
  /// The queue has finished its work.
  void close(Lane& lane);

  /// Throws out_of_memory, once giving back all unused memory has not helped.
  Block take(std::size_t size, const std::shared_ptr<Lane>& lane);
  /// Must come before work on the block goes to a queue that is not its home.
  void share(Block& block, const std::shared_ptr<Lane>& lane);
  void lend(Block& block);
  void give_back(Block block) noexcept;
  /// Ends the use of a caller's memory. `release` is called once the block's work is done: by this call, or a
  /// later settle().
  void give_back_borrowed(Block block, std::function<void()> release) noexcept;
  /// Calls `release` in the same way, once the work that any queue has now is done.
  void after_queued_work(std::function<void()> release) noexcept;
  /// A lent block is set aside when it is dropped, since the wait for all of the device's work would spoil
  /// another library's graph capture. This starts that wait.
  void reclaim_lent();
  bool has_many_lent() const { return has_many_lent_.load(std::memory_order_relaxed); }
  /// Whether a caller's memory is among them.
  bool owes_lent() const { return owes_lent_.load(std::memory_order_relaxed); }
  /// Stopping at the first block that is still in use keeps a long backlog cheap.
  void settle(bool looks_at_all = true) noexcept;
  void trim();

  /// To hold the pool still across a fork.
  std::mutex& mutex() { return mutex_; }

private:
  struct Spare {
    std::unique_ptr<backend::Memory> memory;
    std::vector<std::shared_ptr<backend::Event>> events;
    /// Lower for one that has been unused for longer.
    std::uint64_t turn = 0;
  };
  struct Debt {
    Spare borrowed;
    std::function<void()> release;
  };
  struct Loan {
    Block block;
    std::function<void()> release;
  };
  /// By size, and then the oldest first.
  using Spares = std::map<std::size_t, std::deque<Spare>>;

  std::unique_ptr<backend::Memory> reuse(Spares& spares, std::size_t size, backend::Queue& queue);
  std::unique_ptr<backend::Memory> allocate(std::size_t rounded_size, std::size_t size);
  Spare after_its_work(Block& block);
  void keep(Block& block);
  void add_spare(Spares& spares, Spare spare);
  void owe(Spare borrowed, std::function<void()> release);
  void set_aside(Loan loan);
  void wait_for_lent();
  void release_first(std::deque<Spare>& list);
  void release(Spares& spares);
  void release_all();
  void release_oldest();
  std::size_t cap() const;
  void shrink_to_recent_use(std::size_t freed);

  backend::Device& device_;
  std::string name_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Lane>> lanes_;
  /// Any queue may take these, after their events.
  Spares shared_;
  std::list<Debt> debts_;
  std::atomic<bool> has_debts_ = false;
  std::size_t bytes_held_ = 0;
  std::size_t bytes_spare_ = 0;
  std::uint64_t turns_ = 0;
  std::list<Loan> lent_;
  std::size_t lent_weight_ = 0;
  std::atomic<bool> has_many_lent_ = false;
  std::atomic<bool> owes_lent_ = false;
  /// The most bytes in use, in this period and in the one before.
  std::size_t peak_ = 0;
  std::size_t earlier_peak_ = 0;
  std::chrono::steady_clock::time_point period_start_;
};

}  // namespace kernelry
