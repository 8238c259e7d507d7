#include "compiler/jit/flow.hpp"

#include <algorithm>

namespace kernelry::jit {
namespace {

bool is_same_value(const Lanes& a, const Lanes& b) { return a.ir == b.ir && a.offsets == b.offsets; }

}  // namespace

Flow::Flow(Gang& gang) : slots{gang.constant(ScalarType::boolean, 1)}, gang_(gang), levels_{{0, nullptr}} {}

void Flow::jump(Label& label) {
  if (!is_reached_) return;
  label.arrivals.emplace_back(code_.block(), std::vector(slots.begin(), slots.begin() + label.slots));
  is_reached_ = false;
}

void Flow::jump_unless(Ir test, Label& label) {
  if (known_bits(test) == 0) return jump(label);
  if (known_bits(test) == 1) return;
  label.arrivals.emplace_back(code_.fork(test), std::vector(slots.begin(), slots.begin() + label.slots));
}

void Flow::arrive(Label& label) {
  jump(label);
  auto& arrivals = label.arrivals;
  slots.resize(label.slots);
  if (arrivals.empty()) return;
  is_reached_ = true;
  slots = arrivals[0].second;
  if (arrivals.size() == 1) return code_.resume(arrivals[0].first);

  IrBlock meeting = code_.new_block();
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    Lanes merged = slots[slot];
    bool differs = false;
    for (const auto& [block, theirs] : arrivals) {
      differs |= !is_same_value(theirs[slot], slots[slot]);
      merged = {joined(merged, theirs[slot]), merged.ir};
    }
    for (std::size_t way = 0; differs && way < arrivals.size(); ++way) {
      code_.resume(arrivals[way].first);
      Ir value = gang_.as(merged.spread, arrivals[way].second[slot]);
      code_.resume(meeting);
      if (way == 0) merged.ir = code_.phi(LLVMTypeOf(value));
      Code::add_way(merged.ir, value, arrivals[way].first);
    }
    slots[slot] = merged;
  }
  for (const auto& [block, theirs] : arrivals) {
    code_.resume(block);
    code_.jump(meeting);
  }
  code_.resume(meeting);
}

void Flow::under_mask(const Lanes& mask, Label& end, const std::function<void()>& body) {
  Ir before = this->mask().ir;
  if (is_reached_) {
    slots.push_back(mask);
    levels_.push_back({slots.size() - 1, &end});
    body();
    levels_.pop_back();
  }
  arrive(end);
  // The lanes that left may have been the last.
  if (is_reached_ && this->mask().ir != before && levels_.back().end != nullptr)
    jump_unless(gang_.any(this->mask()), *levels_.back().end);
}

/// A slot stands in for a mask, so that the others have the same numbers whether lanes diverge or not.
void Flow::under_same_mask(const std::function<void()>& body) {
  slots.push_back(gang_.constant(ScalarType::boolean, 1));
  body();
}

void Flow::branch(const Lanes& flag, const std::function<void()>& holds, const std::function<void()>& fails,
                  bool is_harmless) {
  if (flag.is_uniform()) {
    Label other{slots.size()};
    Label end{slots.size()};
    jump_unless(flag.ir, other);
    if (is_reached_) under_same_mask(holds);
    jump(end);
    arrive(other);
    if (is_reached_ && fails) under_same_mask(fails);
    return arrive(end);
  }
  const auto side = [&](const Lanes& lanes, const std::function<void()>& body) {
    Label end{slots.size()};
    if (!is_harmless) jump_unless(gang_.any(lanes), end);
    under_mask(lanes, end, body);
  };
  side(gang_.operate(Op::bit_and, mask(), flag), holds);
  if (is_reached_ && fails)
    side(gang_.operate(Op::bit_and, mask(), gang_.operate(Op::logical_not, flag, flag)), fails);
}

void Flow::with_exit(Exit& exit, bool& diverges, const std::function<void()>& body) {
  Label end{slots.size()};
  const Exit outer = std::exchange(exit, {&end, level() + diverges, &diverges});
  if (diverges) {
    under_mask(Lanes(mask()), end, body);
  } else {
    under_same_mask(body);
    arrive(end);
  }
  exit = outer;
}

void Flow::note_divergence(const Exit& exit) { has_new_facts |= !std::exchange(*exit.diverges, true); }

void Flow::leave(const Exit& exit) {
  if (exit.level == level()) return jump(*exit.label);
  note_divergence(exit);
  const Lanes staying = gang_.operate(Op::logical_not, mask(), mask());
  for (std::size_t i = exit.level; i < level(); ++i)
    slots[levels_[i].slot] = gang_.operate(Op::bit_and, slots[levels_[i].slot], staying);
  jump(*levels_.back().end);
}

void Flow::leave_unless(const Lanes& flag, const Exit& exit) {
  if (flag.is_uniform()) return jump_unless(flag.ir, *exit.label);
  note_divergence(exit);
  slots[levels_.back().slot] = gang_.operate(Op::bit_and, mask(), flag);
  jump_unless(gang_.any(mask()), *exit.label);
}

void Flow::repeat(Carried& carried, const std::function<void()>& body) {
  IrBlock before = code_.block();
  IrBlock head = code_.new_block();
  for (const auto& [slot, shape] : carried) {
    const Shape lasting = joined(slots[slot], shape);
    code_.resume(before);
    Ir first = gang_.as(lasting.spread, slots[slot]);
    code_.resume(head);
    slots[slot] = {lasting, code_.phi(LLVMTypeOf(first))};
    Code::add_way(slots[slot].ir, first, before);
  }
  code_.resume(before);
  code_.jump(head);
  code_.resume(head);

  const std::vector<Lanes> at_head = slots;
  body();
  if (!is_reached_) return;
  for (std::size_t slot = 0; slot < at_head.size(); ++slot) {
    const Lanes& start = at_head[slot];
    const bool has_phi = carried.contains(slot);
    if (!has_phi && is_same_value(start, slots[slot])) continue;
    if (has_phi && joined(start, slots[slot]) == start) {
      Ir next = gang_.as(start.spread, slots[slot]);
      Code::add_way(start.ir, next, code_.block());
    } else {
      carried[slot] = widened(start, slots[slot]);
      has_new_facts = true;
    }
  }
  code_.jump(head);
  is_reached_ = false;
}

void Flow::pretend_reached(std::size_t slot_count) {
  code_.resume(code_.new_block());
  slots.resize(slot_count);
  for (Lanes& slot : slots) slot = gang_.constant(slot.type, slot.type == ScalarType::boolean);
  is_reached_ = true;
}

}  // namespace kernelry::jit
