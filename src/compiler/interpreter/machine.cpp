#include "compiler/interpreter/machine.hpp"

#include <algorithm>
#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "core/interrupt.hpp"

namespace kernelry::dialect {
namespace {

using Code = Instruction::Code;
using Use = Debugger::Use;

}  // namespace

Bytecode::Bytecode() = default;
Bytecode::~Bytecode() = default;

std::unique_ptr<Machine, Machine::Release> Machine::acquire(const Bytecode& code) {
  std::unique_lock lock(code.idle_mutex);
  if (code.idle.empty()) {
    lock.unlock();
    return std::unique_ptr<Machine, Release>(new Machine(code));
  }
  std::unique_ptr<Machine, Release> machine(code.idle.back().release());
  code.idle.pop_back();
  return machine;
}

void Machine::Release::operator()(Machine* machine) const {
  const std::lock_guard lock(machine->code_.idle_mutex);
  machine->code_.idle.emplace_back(machine);
}

// The extra line in the stride spreads the registers over the cache's sets.
Machine::Machine(const Bytecode& code)
    : code_(code),
      stride_(static_cast<std::ptrdiff_t>(round_up(code.threads, lane_multiple) * sizeof(Bits) + cache_line)),
      storage_((code.presets.size() + code.register_count) * stride_ + cache_line),
      shared_(code.shared_cells),
      splits_(code.threads),
      lane_count_(round_up(code.threads, lane_multiple)) {
  const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(storage_.data()) % cache_line;
  first_register_ = storage_.data() + cache_line - misalignment + code.presets.size() * stride_;
  std::fill_n(lanes<std::uint32_t>(active_lanes), threads_, 1);
  for (std::size_t i = 0; i < code.presets.size(); ++i) {
    const Preset& preset = code.presets[i];
    auto* ids = lanes<std::uint32_t>(-1 - static_cast<Register>(i));
    if (preset.source == Preset::Source::constant) fill(i, preset.detail);
    if (preset.source == Preset::Source::thread) std::iota(ids, ids + lane_count_, 0);
  }
}

void Machine::fill(std::size_t preset, Bits bits) {
  const Register index = -1 - static_cast<Register>(preset);
  if (size_of(code_.presets[preset].type) == 8) {
    std::fill_n(lanes<Bits>(index), lane_count_, bits);
  } else {
    std::fill_n(lanes<std::uint32_t>(index), lane_count_, static_cast<std::uint32_t>(bits));
  }
}

void Machine::set_arguments(std::span<const std::byte> block, std::span<const Bounds> buffers,
                            Debugger* debugger) {
  debugger_ = debugger;
  for (std::size_t i = 0; i < code_.presets.size(); ++i) {
    const Preset& preset = code_.presets[i];
    if (preset.source != Preset::Source::block) continue;
    Bits bits = 0;
    std::memcpy(&bits, &block[preset.detail], size_of(preset.type));
    fill(i, bits);
  }
  views_.clear();
  for (const BufferInfo& buffer : code_.buffers) {
    const Bounds& bounds = buffers[views_.size()];
    std::byte* first = nullptr;
    std::memcpy(&first, &block[buffer.block_offset], sizeof(first));
    const std::int64_t size = buffer.transfer.item_size;
    views_.push_back({first, (bounds.begin - first) / size, (bounds.end - first) / size});
  }
}

void Machine::set_group(Dim3 group) {
  for (std::size_t i = 0; i < code_.presets.size(); ++i) {
    const Preset& preset = code_.presets[i];
    if (preset.source == Preset::Source::group) fill(i, group[static_cast<int>(preset.detail)]);
  }
}

template <class Action>
void Machine::for_active(const Instruction& step, Action action) {
  const auto* mask = lanes<std::uint32_t>(step.mask);
  for (std::size_t lane = 0, end = threads_; lane < end; ++lane) {
    if (mask[lane] != 0) action(lane);
  }
}

void Machine::raise(const Instruction& step, std::int64_t shown) const {
  code_.faults[step.fault].raise(shown);
}

/// The scalar that the step moves from element `index` on.
std::byte* Machine::locate(const Instruction& step, std::int64_t index) const {
  const View& view = views_[step.buffer];
  const Transfer& transfer = code_.buffers[step.buffer].transfer;
  if (index < view.begin || index >= view.end) raise(step, index);
  const std::int64_t scalar = index * transfer.parts + step.operand;
  if (scalar < view.begin || scalar >= view.end) raise(step, scalar / transfer.parts);
  return view.first + scalar * transfer.item_size;
}

template <class Word>
void Machine::move_scalars(const Instruction& step) {
  auto* result = lanes<Word>(step.result);
  const auto* value = lanes<Word>(step.b);
  const auto* index = lanes<std::int64_t>(step.a);
  const auto item = [&](std::size_t i) -> Word& {
    return lanes<Word>(code_.tables[step.operand + index[i]])[i];
  };
  const auto cell = [&](std::size_t i) { return &shared_[step.operand + index[i]]; };
  const auto watch = [&](std::size_t i, Use use) {
    if (debugger_ != nullptr) debugger_->use_shared(step, use, i, step.operand + index[i]);
  };
  switch (step.code) {
    case Code::gather: return for_active(step, [&](std::size_t i) { result[i] = item(i); });
    case Code::scatter: return for_active(step, [&](std::size_t i) { item(i) = value[i]; });
    case Code::load_shared:
      return for_active(step, [&](std::size_t i) {
        watch(i, Use::read);
        std::memcpy(&result[i], cell(i), sizeof(Word));
      });
    default:
      return for_active(step, [&](std::size_t i) {
        watch(i, std::memcmp(cell(i), &value[i], sizeof(Word)) == 0 ? Use::same_write : Use::write);
        std::memcpy(cell(i), &value[i], sizeof(Word));
      });
  }
}

/// Moves each run of lanes whose indices are evenly spaced in one loop, and checks only its ends.
void Machine::move_buffer(const Instruction& step) {
  const Transfer& transfer = code_.buffers[step.buffer].transfer;
  const auto* mask = lanes<std::uint32_t>(step.mask);
  const auto* index = lanes<std::int64_t>(step.a);
  auto* values = lanes<std::byte>(step.code == Code::load ? step.result : step.b);
  for (std::size_t begin = 0, end = 1; begin < threads_; begin = end++) {
    if (mask[begin] == 0) continue;
    std::byte* first = locate(step, index[begin]);
    const std::int64_t spacing = apply<Op::subtract>(index[std::min(end, threads_ - 1)], index[begin]);
    const View& view = views_[step.buffer];
    const auto continues = [&](std::size_t lane) {
      return mask[lane] != 0 && index[lane] >= view.begin && index[lane] < view.end &&
             index[lane] - index[lane - 1] == spacing;
    };
    while (end < threads_ && continues(end)) ++end;
    locate(step, index[end - 1]);
    const std::int64_t stride = end - begin > 1 ? spacing * transfer.parts : 0;
    std::byte* run = values + begin * size_of(transfer.type);
    if (step.code == Code::load) {
      transfer.read(run, first, stride, end - begin);
    } else {
      transfer.write(first, stride, run, end - begin);
    }
  }
}

void Machine::move_watched(const Instruction& step) {
  const Transfer& transfer = code_.buffers[step.buffer].transfer;
  auto* values = lanes<std::byte>(step.code == Code::load ? step.result : step.b);
  for_active(step, [&](std::size_t i) {
    const std::int64_t index = lanes<std::int64_t>(step.a)[i];
    std::byte* scalar = locate(step, index);
    std::byte* value = values + i * size_of(transfer.type);
    Use use = Use::read;
    if (step.code == Code::load) {
      transfer.read(value, scalar, 0, 1);
    } else {
      Bits before = 0;
      std::memcpy(&before, scalar, transfer.item_size);
      transfer.write(scalar, 0, value, 1);
      use = std::memcmp(&before, scalar, transfer.item_size) == 0 ? Use::same_write : Use::write;
    }
    debugger_->use_buffer(step, use, i, index + step.operand / transfer.parts, scalar);
  });
}

template <class T>
void Machine::run_atomic(const Instruction& step) {
  for_active(step, [&](std::size_t i) {
    const std::int64_t index = lanes<std::int64_t>(step.a)[i];
    const bool is_shared = step.code == Code::atomic_shared;
    std::byte* place =
        is_shared ? reinterpret_cast<std::byte*>(&shared_[step.operand + index]) : locate(step, index);
    if (debugger_ != nullptr && is_shared) debugger_->use_shared(step, Use::atomic, i, step.operand + index);
    if (debugger_ != nullptr && !is_shared) debugger_->use_buffer(step, Use::atomic, i, index, place);
    lanes<T>(step.result)[i] = update_atomically(*reinterpret_cast<T*>(place), step.atomic,
                                                 lanes<T>(step.b)[i], lanes<T>(step.c)[i]);
  });
}

void Machine::note_split(const Instruction& step) {
  std::array<bool, 2> is_taken{};
  for_active(step, [&](std::size_t i) { is_taken[lanes<std::uint32_t>(step.a)[i]] = true; });
  if (is_taken[0] && is_taken[1]) for_active(step, [&](std::size_t i) { splits_[i] = step.fault; });
}

void Machine::pass_barrier(const Instruction& step) {
  const auto* mask = lanes<std::uint32_t>(step.mask);
  const std::size_t count = ops_.count_active(mask, lane_count_);
  if (count == threads_ && debugger_ != nullptr) debugger_->pass_barrier(step.operand != 0);
  if (count == 0 || count == threads_) return;
  const auto absent = std::find(mask, mask + threads_, 0) - mask;
  const Fault& fault = code_.faults[step.fault];
  fail(fault.code, "{}; thread {} went another way at {}", fault.text(static_cast<std::int64_t>(count)),
       absent, code_.faults[splits_[absent]].where);
}

void Machine::run() {
  throw_if_interrupted();
  const std::span<const Instruction> steps = code_.instructions;
  const auto active = [&](const Instruction& step) {
    return ops_.count_active(lanes<std::uint32_t>(step.mask), lane_count_);
  };
  for (std::size_t next = 0; next < steps.size();) {
    const Instruction& step = steps[next++];
    switch (step.code) {
      case Code::vector:
        step.vector(lanes(step.result), lanes(step.a), lanes(step.b), lanes(step.c), lane_count_);
        break;
      case Code::jump:
        throw_if_interrupted();
        next = step.operand;
        break;
      case Code::jump_if_idle: next = active(step) == 0 ? step.operand : next; break;
      case Code::check:
        for_active(step, [&](std::size_t i) {
          if (lanes<Bits>(step.a)[i] >= static_cast<Bits>(step.operand))
            raise(step, lanes<std::int64_t>(step.b)[i]);
        });
        break;
      case Code::split: note_split(step); break;
      case Code::barrier: pass_barrier(step); break;
      case Code::shuffle:
        for_active(step, [&, last = code_.subgroup_size - 1](std::size_t i) {
          lanes<std::uint32_t>(step.result)[i] =
              lanes<std::uint32_t>(step.a)[(i & ~last) | (lanes<std::uint32_t>(step.b)[i] & last)];
        });
        break;
      case Code::load:
      case Code::store:
        debugger_ != nullptr && debugger_->watches(step.buffer) ? move_watched(step) : move_buffer(step);
        break;
      case Code::atomic:
      case Code::atomic_shared: visit_scalar(step.type, [&]<class T>(T) { run_atomic<T>(step); }); break;
      default: size_of(step.type) == 8 ? move_scalars<Bits>(step) : move_scalars<std::uint32_t>(step);
    }
  }
}

}  // namespace kernelry::dialect
