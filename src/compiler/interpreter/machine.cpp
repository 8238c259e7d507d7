#include "compiler/interpreter/machine.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/streaming.hpp>

#include "core/interrupt.hpp"

namespace kernelry::dialect {
namespace {

using Code = Instruction::Code;

template <class T>
T update(T& place, AtomicOp op, T first, T second) {
  const std::atomic_ref<T> cell(place);
  if (op == AtomicOp::cas) {
    cell.compare_exchange_strong(first, second, std::memory_order_relaxed);
    return first;
  }
  T old = cell.load(std::memory_order_relaxed);
  const auto next = [&]() -> T {
    switch (op) {
      case AtomicOp::add: return apply<Op::add>(old, first);
      case AtomicOp::min: return std::min(old, first);
      case AtomicOp::max: return std::max(old, first);
      case AtomicOp::bit_or: return from_bits<T>(to_bits(old) | to_bits(first));
      case AtomicOp::bit_and: return from_bits<T>(to_bits(old) & to_bits(first));
      case AtomicOp::bit_xor: return from_bits<T>(to_bits(old) ^ to_bits(first));
      default: return first;
    }
  };
  while (!cell.compare_exchange_weak(old, next(), std::memory_order_relaxed)) {
  }
  return old;
}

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
      storage_((code.presets.size() + code.register_count + 1) * stride_ + cache_line),
      places_(code.presets.size() + code.register_count + 1),
      registers_(&places_[code.presets.size()]),
      shared_(code.shared_cells) {
  const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(storage_.data()) % cache_line;
  first_register_ = storage_.data() + cache_line - misalignment + code.presets.size() * stride_;
  for (auto index = -static_cast<Register>(code.presets.size()); index <= code.register_count; ++index)
    place(index, nullptr);
  set_thread_count(code.threads);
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

void Machine::set_thread_count(std::size_t threads) {
  if (threads == threads_) return;
  threads_ = threads;
  lane_count_ = round_up(threads, lane_multiple);
  auto* mask = lanes<std::uint32_t>(active_lanes);
  std::fill(std::fill_n(mask, threads, 1), mask + lane_count_, 0);
}

void Machine::set_arguments(std::span<const std::byte> block, std::span<const Bounds> buffers) {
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
  const Fault& fault = code_.faults[step.fault];
  fail(fault.code, "{}: {}", fault.where, format_packed(fault.message, fmt::make_format_args(shown)));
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
  switch (step.code) {
    case Code::gather: return for_active(step, [&](std::size_t i) { result[i] = item(i); });
    case Code::scatter: return for_active(step, [&](std::size_t i) { item(i) = value[i]; });
    case Code::load_shared:
      return for_active(step, [&](std::size_t i) { std::memcpy(&result[i], cell(i), sizeof(Word)); });
    default: return for_active(step, [&](std::size_t i) { std::memcpy(cell(i), &value[i], sizeof(Word)); });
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

template <class T>
void Machine::run_atomic(const Instruction& step) {
  for_active(step, [&](std::size_t i) {
    const std::int64_t index = lanes<std::int64_t>(step.a)[i];
    void* place =
        step.code == Code::atomic ? static_cast<void*>(locate(step, index)) : &shared_[step.operand + index];
    lanes<T>(step.result)[i] =
        update(*static_cast<T*>(place), step.atomic, lanes<T>(step.b)[i], lanes<T>(step.c)[i]);
  });
}

void Machine::run(std::size_t first_step) {
  throw_if_interrupted();
  const std::span<const Instruction> steps = code_.instructions;
  const auto active = [&](const Instruction& step) {
    return ops_.count_active(lanes<std::uint32_t>(step.mask), lane_count_);
  };
  for (std::size_t next = first_step; next < steps.size();) {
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
      case Code::barrier:
        if (const std::size_t count = active(step); count != 0 && count != threads_)
          raise(step, static_cast<std::int64_t>(count));
        break;
      case Code::shuffle:
        for_active(step, [&, last = code_.subgroup_size - 1](std::size_t i) {
          lanes<std::uint32_t>(step.result)[i] =
              lanes<std::uint32_t>(step.a)[(i & ~last) | (lanes<std::uint32_t>(step.b)[i] & last)];
        });
        break;
      case Code::load:
      case Code::store: move_buffer(step); break;
      case Code::atomic:
      case Code::atomic_shared: visit_scalar(step.type, [&]<class T>(T) { run_atomic<T>(step); }); break;
      default: size_of(step.type) == 8 ? move_scalars<Bits>(step) : move_scalars<std::uint32_t>(step);
    }
  }
}

}  // namespace kernelry::dialect
