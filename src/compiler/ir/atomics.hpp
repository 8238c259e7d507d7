// What each atomic does to a number in the CPU's memory.
#pragma once

#include <algorithm>
#include <atomic>

#include "compiler/ir/operations.hpp"

namespace kernelry::dialect {

enum class AtomicOp : std::uint8_t { add, min, max, bit_or, bit_and, bit_xor, exchange, cas };

inline AtomicOp atomic_named(std::string_view name) {
  constexpr std::array names{"add", "min", "max", "or", "and", "xor", "exchange"};
  return static_cast<AtomicOp>(std::find(names.begin(), names.end(), name) - names.begin());
}

/// Only a compare-and-swap has a second operand.
template <class T>
T updated(T old, AtomicOp op, T first, T second) {
  switch (op) {
    case AtomicOp::add: return apply<Op::add>(old, first);
    case AtomicOp::min: return std::min(old, first);
    case AtomicOp::max: return std::max(old, first);
    case AtomicOp::bit_or: return from_bits<T>(to_bits(old) | to_bits(first));
    case AtomicOp::bit_and: return from_bits<T>(to_bits(old) & to_bits(first));
    case AtomicOp::bit_xor: return from_bits<T>(to_bits(old) ^ to_bits(first));
    case AtomicOp::exchange: return first;
    default: return to_bits(old) == to_bits(first) ? second : old;
  }
}

/// Gives the old value.
template <class T>
T update_atomically(T& place, AtomicOp op, T first, T second) {
  const std::atomic_ref<T> cell(place);
  if constexpr (std::is_integral_v<T>) {
    if (op == AtomicOp::add) return cell.fetch_add(first, std::memory_order_relaxed);
  }
  T old = cell.load(std::memory_order_relaxed);
  while (!cell.compare_exchange_weak(old, updated(old, op, first, second), std::memory_order_relaxed)) {
  }
  return old;
}

}  // namespace kernelry::dialect
