// Finds what lockstep would hide: two threads that use one place with nothing to order them, and a read of
// shared memory that no thread has written.
#pragma once

#include <span>
#include <unordered_map>

#include "compiler/interpreter/bytecode.hpp"

namespace kernelry::dialect {

/// It watches one launch, whose groups run in order.
class Debugger {
public:
  /// A write that leaves the same bits cannot spoil another write.
  enum class Use : std::uint8_t { read, write, same_write, atomic };

  Debugger(const Bytecode& code, std::span<const Bounds> buffers);

  void start_group();
  /// The barriers inside a group's reduction or scan order only the library's own arrays.
  void pass_barrier(bool is_users);

  void use_shared(const Instruction& step, Use use, std::size_t thread, std::int64_t cell);
  /// Whether the launch can write the buffer's memory, under any name.
  bool watches(std::int32_t buffer) const { return can_change_[buffer]; }
  void use_buffer(const Instruction& step, Use use, std::size_t thread, std::int64_t index,
                  const std::byte* scalar);

private:
  /// It passes at each barrier and each new group. At 0, nothing has happened.
  using Time = std::uint64_t;

  struct Event {
    Time time = 0;
    /// Into Bytecode::faults.
    std::int32_t site = 0;
    std::uint16_t thread = 0;
    Use use = Use::read;
  };

  /// Two threads' events are enough to show any third a conflict.
  using Witnesses = std::array<Event, 2>;
  struct History {
    Witnesses reads;
    Witnesses writes;
    Witnesses atomics;
  };

  static constexpr std::size_t scalars_in_page = 256;
  using Page = std::array<History, scalars_in_page>;

  /// Adds the event, and gives an earlier one that races with it. Those before `ordered` in this group do
  /// not.
  std::optional<Event> add(History& history, const Event& event, Time ordered) const;
  [[noreturn]] void report(const Event& event, const Event& earlier, std::string_view name,
                           std::int64_t index) const;
  Event now(const Instruction& step, Use use, std::size_t thread) const {
    return {time_, step.fault, static_cast<std::uint16_t>(thread), use};
  }

  const Bytecode& code_;
  std::vector<bool> can_change_;
  std::vector<History> shared_;
  /// By the address of each scalar in units of its size, so that two names of one memory meet.
  std::array<std::unordered_map<std::uintptr_t, Page>, 4> pages_;
  Time time_ = 0;
  Time last_barrier_ = 0;
  std::vector<Time> group_starts_;
};

}  // namespace kernelry::dialect
