#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <kernelry/extend/arithmetic.hpp>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "platform/host.hpp"
#include "runtime/trace/counters.hpp"

namespace kernelry {

struct Pool::Lane {
  /// Null once closed.
  backend::Queue* queue;
  Spares spares;
};

namespace {

constexpr std::size_t granule = 256;
constexpr std::size_t mebibyte = 1 << 20;
/// Unused memory up to this much is not worth any effort.
constexpr std::size_t negligible = 64 * mebibyte;
constexpr std::chrono::seconds peak_period{2};

std::size_t whole_granules(std::size_t size) { return round_up(std::max<std::size_t>(size, 1), granule); }

/// Eight classes for each doubling, so that near sizes share blocks and at most an eighth is wasted.
std::size_t size_class(std::size_t size) {
  return round_up(size, std::max(std::bit_floor(size) / 8, granule));
}

void count_in_use(std::size_t size) {
  const std::int64_t now = counters.bytes_in_use += static_cast<std::int64_t>(size);
  std::int64_t peak = counters.peak_bytes_in_use.load(std::memory_order_relaxed);
  while (now > peak && !counters.peak_bytes_in_use.compare_exchange_weak(peak, now)) {
  }
}

}  // namespace

std::shared_ptr<Pool::Lane> Pool::open(backend::Queue& queue) {
  const std::lock_guard lock(mutex_);
  return lanes_.emplace_back(std::make_shared<Lane>(Lane{&queue}));
}

void Pool::close(Lane& lane) {
  const std::lock_guard lock(mutex_);
  for (auto& [size, spares] : lane.spares) {
    std::move(spares.begin(), spares.end(), std::back_inserter(shared_[size]));
  }
  lane = {};
  std::erase_if(lanes_, [](const auto& other) { return !other->queue; });
}

Pool::Block Pool::take(std::size_t size, const std::shared_ptr<Lane>& lane) {
  const std::size_t exact = whole_granules(size);
  const std::size_t rounded =
      size_class(exact) <= device_.properties.max_allocation ? size_class(exact) : exact;
  const std::lock_guard lock(mutex_);
  Block block{.home = lane, .captured = lane->queue->is_captured()};
  // A graph cannot wait for the former users of a spare block.
  if (!block.captured) block.memory = reuse(lane->spares, rounded, *lane->queue);
  if (!block.captured && !block.memory) block.memory = reuse(shared_, rounded, *lane->queue);
  block.recycled = block.memory != nullptr;
  if (!block.memory) block.memory = allocate(rounded, exact);
  count_in_use(block.memory->size);
  peak_ = std::max(peak_, bytes_held_ - bytes_spare_);
  return block;
}

std::unique_ptr<backend::Memory> Pool::reuse(Spares& spares, std::size_t size, backend::Queue& queue) {
  const auto found = spares.find(size);
  if (found == spares.end() || found->second.empty()) return nullptr;
  Spare& spare = found->second.back();
  for (const auto& event : spare.events) queue.wait(*event);
  std::unique_ptr<backend::Memory> memory = std::move(spare.memory);
  found->second.pop_back();
  bytes_spare_ -= size;
  counters.bytes_pooled -= static_cast<std::int64_t>(size);
  ++counters.pool_hits;
  return memory;
}

std::unique_ptr<backend::Memory> Pool::allocate(std::size_t rounded_size, std::size_t size) {
  const auto attempt = [&](std::size_t bytes) {
    // Some drivers, and the system, promise memory that they do not have, and fail when it is touched.
    if (bytes > device_.properties.memory - bytes_held_) fail(ErrorCode::out_of_memory, "too little is left");
    std::unique_ptr<backend::Memory> memory = device_.allocate(bytes);
    bytes_held_ += bytes;
    ++counters.allocations;
    return memory;
  };
  try {
    return attempt(rounded_size);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  release_all();
  try {
    return attempt(size);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    fail(ErrorCode::out_of_memory, "{} cannot hold {} bytes more, with {} of its {} in use: {}", name_, size,
         bytes_held_, device_.properties.memory, error.what());
  }
}

void Pool::share(Block& block, const std::shared_ptr<Lane>& lane) {
  const std::lock_guard lock(mutex_);
  if (std::find(block.guests.begin(), block.guests.end(), lane) != block.guests.end()) return;
  if (block.recycled && block.home->queue && !lane->queue->is_captured())
    lane->queue->wait(*block.home->queue->record(false));
  std::erase_if(block.guests, [](const auto& guest) { return !guest->queue; });
  block.guests.push_back(lane);
}

void Pool::lend(Block& block) {
  const std::lock_guard lock(mutex_);
  block.lent = true;
}

void Pool::give_back(Block block) noexcept {
  if (block.captured) return static_cast<void>(block.memory.release());
  const std::size_t size = block.memory->size;
  counters.bytes_in_use -= static_cast<std::int64_t>(size);
  const std::lock_guard lock(mutex_);
  if (block.lent) return set_aside({std::move(block)});
  try {
    if (!device_.properties.is_gpu && pool_cap_setting() == SIZE_MAX) {
      keep(block);
      return shrink_to_recent_use(size);
    }
    if (bytes_spare_ + size > cap()) release_all();
    keep(block);
    if (size > cap()) release_all();
  } catch (const std::exception&) {
    // The device is lost, and nothing can tell whether its work still uses the block.
    static_cast<void>(block.memory.release());
  }
}

void Pool::give_back_borrowed(Block block, std::function<void()> release) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    if (block.lent) return set_aside({std::move(block), std::move(release)});
    Spare borrowed = after_its_work(block);
    if (!borrowed.events.empty()) owe(std::move(borrowed), std::exchange(release, nullptr));
  } catch (const std::exception&) {
    // A lost device does no more work.
  }
  if (release) release();
  settle(false);
}

void Pool::after_queued_work(std::function<void()> release) noexcept {
  Block block;
  {
    const std::lock_guard lock(mutex_);
    block.guests = lanes_;
  }
  give_back_borrowed(std::move(block), std::move(release));
}

void Pool::owe(Spare borrowed, std::function<void()> release) {
  debts_.push_back({std::move(borrowed), std::move(release)});
  has_debts_ = true;
}

void Pool::set_aside(Loan loan) {
  lent_weight_ += std::max(loan.block.memory->size, mebibyte);
  has_many_lent_ = lent_weight_ > std::min(negligible, cap());
  if (loan.release) owes_lent_ = true;
  lent_.push_back(std::move(loan));
}

void Pool::reclaim_lent() {
  const std::lock_guard lock(mutex_);
  wait_for_lent();
}

void Pool::wait_for_lent() {
  if (lent_.empty()) return;
  const std::shared_ptr<backend::Event> all_work = device_.record_all_work();
  for (auto& [block, release] : std::exchange(lent_, {})) {
    Spare spare{std::move(block.memory)};
    if (all_work) spare.events.push_back(all_work);
    block.home ? add_spare(shared_, std::move(spare)) : owe(std::move(spare), std::move(release));
  }
  lent_weight_ = 0;
  has_many_lent_ = owes_lent_ = false;
}

void Pool::settle(bool looks_at_all) noexcept {
  if (!has_debts_) return;
  const auto is_done = [](const auto& event) {
    try {
      return event->done();
    } catch (const std::exception&) {
      return true;
    }
  };
  std::list<Debt> due;
  {
    const std::lock_guard lock(mutex_);
    for (auto debt = debts_.begin(); debt != debts_.end();) {
      const auto current = debt++;
      const auto& events = current->borrowed.events;
      if (std::all_of(events.begin(), events.end(), is_done)) {
        due.splice(due.end(), debts_, current);
      } else if (!looks_at_all) {
        break;
      }
    }
    has_debts_ = !debts_.empty();
  }
  // Outside the lock: a callback may drop tensors, or wait for a lock of its own.
  for (Debt& debt : due) {
    debt.borrowed = {};
    if (debt.release) debt.release();
  }
}

Pool::Spare Pool::after_its_work(Block& block) {
  Spare spare;
  if (block.home) block.guests.push_back(block.home);
  for (const auto& lane : block.guests) {
    if (lane->queue && !lane->queue->is_captured()) spare.events.push_back(lane->queue->record(false));
  }
  spare.memory = std::move(block.memory);
  return spare;
}

void Pool::keep(Block& block) {
  if (block.guests.empty() && block.home->queue) {
    add_spare(block.home->spares, {std::move(block.memory)});
  } else {
    add_spare(shared_, after_its_work(block));
  }
}

void Pool::add_spare(Spares& spares, Spare spare) {
  const std::size_t size = spare.memory->size;
  spare.turn = ++turns_;
  spares[size].push_back(std::move(spare));
  bytes_spare_ += size;
  counters.bytes_pooled += static_cast<std::int64_t>(size);
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  release_all();
  peak_ = earlier_peak_ = bytes_held_ - bytes_spare_;
}

void Pool::release_all() {
  wait_for_lent();
  for (const auto& lane : lanes_) {
    if (lane->spares.empty()) continue;
    lane->queue->synchronize();
    release(lane->spares);
  }
  release(shared_);
}

void Pool::release_first(std::deque<Spare>& list) {
  for (const auto& event : list.front().events) event->synchronize();
  const std::size_t size = list.front().memory->size;
  list.pop_front();
  bytes_held_ -= size;
  bytes_spare_ -= size;
  counters.bytes_pooled -= static_cast<std::int64_t>(size);
}

void Pool::release(Spares& spares) {
  for (auto& [size, list] : spares) {
    while (!list.empty()) release_first(list);
  }
  spares.clear();
}

void Pool::release_oldest() {
  std::deque<Spare>* oldest = nullptr;
  backend::Queue* its_queue = nullptr;
  const auto search = [&](Spares& spares, backend::Queue* queue) {
    for (auto& [size, list] : spares) {
      if (list.empty() || (oldest && oldest->front().turn < list.front().turn)) continue;
      oldest = &list;
      its_queue = queue;
    }
  };
  search(shared_, nullptr);
  for (const auto& lane : lanes_) search(lane->spares, lane->queue);
  if (its_queue) its_queue->synchronize();
  release_first(*oldest);
}

/// The host's memory is wanted by others too, and is cheap to get again.
void Pool::shrink_to_recent_use(std::size_t freed) {
  static const std::size_t ceiling = platform::usable_memory() / 16;
  if (bytes_spare_ <= std::min(negligible, ceiling)) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - period_start_ > peak_period) {
    earlier_peak_ = now - period_start_ > 2 * peak_period ? 0 : peak_;
    peak_ = bytes_held_ - bytes_spare_ + freed;
    period_start_ = now;
  }
  const std::size_t recent = std::max(peak_, earlier_peak_);
  const std::size_t most = std::min(std::max(recent + recent / 2, negligible), ceiling);
  while (bytes_spare_ > most) release_oldest();
}

std::size_t Pool::cap() const {
  const std::size_t chosen = pool_cap_setting();
  return chosen == SIZE_MAX ? device_.properties.memory / 2 : chosen;
}

}  // namespace kernelry
