#include "compiler/interpreter/debugger.hpp"

#include <algorithm>

namespace kernelry::dialect {
namespace {

using Use = Debugger::Use;

/// In Use's order.
constexpr std::array present_tense{"reads", "writes", "writes", "atomically updates"};
constexpr std::array past_tense{"read", "wrote", "wrote", "atomically updated"};

bool conflict(Use earlier, Use later) {
  if (earlier == later && later != Use::write) return false;
  return earlier != Use::write || later != Use::same_write;
}

}  // namespace

Debugger::Debugger(const Bytecode& code, std::span<const Bounds> buffers)
    : code_(code), can_change_(code.buffers.size()), shared_(code.shared_cells) {
  for (std::size_t i = 0; i < code.buffers.size(); ++i) {
    for (std::size_t other = 0; other < code.buffers.size(); ++other) {
      const bool overlap = buffers[i].begin < buffers[other].end && buffers[other].begin < buffers[i].end;
      if (overlap && code.buffers[other].access != Access::in) can_change_[i] = true;
    }
  }
}

void Debugger::start_group() {
  pass_barrier(true);
  group_starts_.push_back(time_);
  std::ranges::fill(shared_, History());
}

void Debugger::pass_barrier(bool is_users) {
  ++time_;
  if (is_users) last_barrier_ = time_;
}

std::optional<Debugger::Event> Debugger::add(History& history, const Event& event, Time ordered) const {
  const auto is_of_other_group = [&](const Event& each) {
    return each.time != 0 && each.time < group_starts_.back();
  };
  const auto is_unordered = [&](const Event& each) {
    return is_of_other_group(each) || (each.time >= ordered && each.thread != event.thread);
  };
  for (const Witnesses* witnesses : {&history.writes, &history.atomics, &history.reads}) {
    for (const Event& earlier : *witnesses) {
      if (is_unordered(earlier) && conflict(earlier.use, event.use)) return earlier;
    }
  }
  auto& [first, second] = event.use == Use::read     ? history.reads
                          : event.use == Use::atomic ? history.atomics
                                                     : history.writes;
  (is_unordered(first) ? second : first) = event;
  return {};
}

void Debugger::report(const Event& event, const Event& earlier, std::string_view name,
                      std::int64_t index) const {
  const auto group = std::ranges::upper_bound(group_starts_, earlier.time) - group_starts_.begin() - 1;
  const bool is_same_group = group + 1 == std::ssize(group_starts_);
  fail(ErrorCode::launch_failed, "{}: a race: thread {} of group {} {} {}[{}], which thread {}{} {} at {}{}",
       code_.faults[event.site].where, event.thread, group_starts_.size() - 1,
       present_tense[static_cast<std::size_t>(event.use)], name, index, earlier.thread,
       is_same_group ? "" : formatted(" of group {}", group),
       past_tense[static_cast<std::size_t>(earlier.use)], code_.faults[earlier.site].where,
       is_same_group ? " with no barrier between" : "");
}

void Debugger::use_shared(const Instruction& step, Use use, std::size_t thread, std::int64_t cell) {
  History& history = shared_[cell];
  const SharedInfo& array = code_.shared_arrays[step.buffer];
  const auto index = [&] { return (cell - array.first_cell) / array.cells_in_element; };
  if (history.writes[0].time == 0 && (use == Use::read || use == Use::atomic)) {
    fail(ErrorCode::launch_failed, "{}: thread {} of group {} {} {}[{}], which no thread has written",
         code_.faults[step.fault].where, thread, group_starts_.size() - 1,
         present_tense[static_cast<std::size_t>(use)], array.name, index());
  }
  const Event event = now(step, use, thread);
  if (const auto earlier = add(history, event, array.in_library ? time_ : last_barrier_))
    report(event, *earlier, array.name, index());
}

void Debugger::use_buffer(const Instruction& step, Use use, std::size_t thread, std::int64_t index,
                          const std::byte* scalar) {
  const BufferInfo& buffer = code_.buffers[step.buffer];
  const int size = std::countr_zero<std::uint64_t>(buffer.transfer.item_size);
  const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(scalar) >> size;
  History& history = pages_[size][number / scalars_in_page][number % scalars_in_page];
  const Event event = now(step, use, thread);
  if (const auto earlier = add(history, event, last_barrier_)) report(event, *earlier, buffer.name, index);
}

}  // namespace kernelry::dialect
