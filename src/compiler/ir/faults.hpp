// What the CPU reports of a running kernel, whether it is compiled or interpreted.
#pragma once

#include <kernelry/error.hpp>

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// The memory that a buffer's view spans. An access outside it is index_out_of_range.
struct Bounds {
  const std::byte* begin;
  const std::byte* end;
};

struct Fault {
  ErrorCode code;
  /// Its {} stands for a number that is known only then.
  std::string message;
  std::string where;

  std::string text(std::int64_t shown) const {
    return where + ": " + format_packed(message, fmt::make_format_args(shown));
  }
  [[noreturn]] void raise(std::int64_t shown) const { fail(code, "{}", text(shown)); }
};

inline Fault index_outside(const Memory& memory) {
  return {ErrorCode::index_out_of_range,
          memory.is_shared
              ? formatted("index {{}} is outside '{}', which has {} elements", memory.name, memory.count())
              : formatted("index {{}} is outside '{}'", memory.name)};
}

inline Fault index_outside(const Type& array) {
  return {ErrorCode::index_out_of_range, "index {} is outside " + array.name};
}

inline Fault index_outside_axis(std::int64_t length) {
  return {ErrorCode::index_out_of_range, formatted("index {{}} is outside an axis of {}", length)};
}

inline Fault misaligned_pack(std::int64_t length) {
  return {ErrorCode::launch_failed, formatted("a pack of {} cannot start at index {{}}", length)};
}

inline Fault division_by_zero() { return {ErrorCode::launch_failed, "an integer is divided by zero"}; }

inline Fault skipped_barrier() {
  return {ErrorCode::launch_failed, "only {} of the group's threads reach this barrier"};
}

/// Whether it can meet division_by_zero.
inline bool divides_integers(const Expr& expr) {
  return expr.kind == Expr::Kind::operation && (expr.op == Op::divide || expr.op == Op::remainder) &&
         expr.type->is_integer() && !expr.operands[1]->is_constant();
}

}  // namespace kernelry::dialect
