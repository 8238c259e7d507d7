// Reading and writing variables, shared arrays and buffers.
#include <algorithm>

#include "compiler/interpreter/lowering.hpp"

namespace kernelry::dialect {

using Kind = Expr::Kind;

Lowering::Place Lowering::locate(const Expr* expr) {
  if (expr->kind == Kind::variable) {
    const Slot& slot = variables_.at(expr->variable);
    return {expr->type, slot.value, slot.home_mask};
  }
  const bool is_shared = expr->memory != nullptr && expr->memory->is_shared;
  if (expr->kind != Kind::part && expr->kind != Kind::item && !is_shared) return {expr->type, evaluate(expr)};

  Place place = is_shared ? Place{.array = shared_numbers_.at(expr->memory)} : locate(expr->operands[0]);
  if (is_shared) place.offset = code_->shared_arrays[place.array].first_cell;
  if (expr->kind == Kind::part) {
    place.offset += place.type->scalars_before(static_cast<std::int64_t>(expr->bits));
  } else {
    const std::int64_t length = is_shared ? expr->memory->count() : place.type->length;
    Register offset = index(expr->operands[is_shared ? 0 : 1]);
    const std::int32_t fault =
        add_fault(expr->where, is_shared ? index_outside(*expr->memory) : index_outside(*place.type));
    check(offset, length, offset, fault);
    if (is_shared) place.fault = fault;
    if (expr->type->scalars > 1)
      offset = compute(Op::multiply, wide, offset, constant(wide, expr->type->scalars));
    place.dynamic_offset =
        place.dynamic_offset ? compute(Op::add, wide, *place.dynamic_offset, offset) : offset;
  }
  place.type = expr->type;
  return place;
}

/// For the place's first scalar. Each next one is at the next operand.
Instruction Lowering::place_access(const Place& place, Code in_registers, Code in_shared) {
  const bool is_shared = place.whole.empty();
  const auto operand = static_cast<std::int32_t>(place.offset + (is_shared ? 0 : std::ssize(code_->tables)));
  code_->tables.insert(code_->tables.end(), place.whole.begin(), place.whole.end());
  return {.code = is_shared ? in_shared : in_registers,
          .a = *place.dynamic_offset,
          .operand = operand,
          .buffer = place.array,
          .fault = place.fault};
}

Instruction Lowering::buffer_access(const Expr& access) {
  const Register first = index(access.operands[0]);
  if (access.type->is_array()) {
    const std::int64_t length = access.type->length;
    check(compute(Op::bit_and, wide, first, constant(wide, length - 1)), 1, first,
          add_fault(access.where, misaligned_pack(length)));
  }
  const auto& buffers = linkage_.buffers;
  const auto found = std::find_if(buffers.begin(), buffers.end(),
                                  [&](const auto& each) { return each.first == access.memory; });
  return {.a = first,
          .buffer = static_cast<std::int32_t>(found - buffers.begin()),
          .fault = add_fault(access.where, index_outside(*access.memory))};
}

Value Lowering::read(const Place& place) {
  if (!place.dynamic_offset)
    return {place.whole.begin() + place.offset, place.whole.begin() + place.offset + place.type->scalars};
  Instruction load = place_access(place, Code::gather, Code::load_shared);
  Value value;
  for (const Type* scalar : scalars_of(place.type)) {
    load.type = scalar->scalar;
    load.result = value.emplace_back(allocate(1)[0]);
    emit(load);
    ++load.operand;
  }
  return value;
}

void Lowering::write(const Place& place, const Value& value, Register first_temporary) {
  if (!place.dynamic_offset)
    return move(read(place), value, place.type, place.home_mask != mask(), first_temporary);
  Instruction store = place_access(place, Code::scatter, Code::store_shared);
  const auto scalars = scalars_of(place.type);
  for (std::size_t i = 0; i < value.size(); ++i, ++store.operand) {
    store.type = scalars[i]->scalar;
    store.b = value[i];
    emit(store);
  }
}

void Lowering::assign(const Expr* target, const Expr* source) {
  const Register first_temporary = next_register_;
  Value value = evaluate(source);
  if (target->is_in_buffer()) {
    Instruction store = buffer_access(*target);
    store.code = Code::store;
    for (const Register scalar : value) {
      store.b = scalar;
      emit(store);
      ++store.operand;
    }
    return;
  }
  if (const Memory* shared = target->memory; shared != nullptr && shared->element->is_narrow())
    value = {recode(shared->element, shared->element, value[0])};
  // `p = Pair(p.second, p.first)` must read both before it writes either.
  if (source->kind == Kind::construct) {
    const Value copy = allocate(std::ssize(value));
    move(copy, value, source->type, false, next_register_);
    value = copy;
  }
  write(locate(target), value, first_temporary);
}

}  // namespace kernelry::dialect
