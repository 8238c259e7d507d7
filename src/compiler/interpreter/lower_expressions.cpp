#include <algorithm>

#include "compiler/interpreter/lowering.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

/// Whether lanes that are off can compute it too, at little cost and with no fault.
bool is_harmless(const Expr* expr) {
  const bool is_risky = expr->memory != nullptr || expr->kind == Kind::item || expr->kind == Kind::call ||
                        expr->has_effects || divides_integers(*expr);
  return !is_risky && std::all_of(expr->operands.begin(), expr->operands.end(), is_harmless);
}

}  // namespace

Register Lowering::compute(VectorOp op, Register a, Register b, Register c) {
  const Register result = allocate(1)[0];
  emit({.vector = op, .result = result, .a = a, .b = b, .c = c});
  return result;
}

Register Lowering::compute(Op op, ScalarType type, Register a, Register b) {
  return compute(ops_.operation(op, type), a, b);
}

/// The value of `to` that has the bits with which `from` would store this one.
Register Lowering::recode(const Type* to, const Type* from, Register value) {
  return compute(ops_.decoding(*to->dtype), compute(ops_.encoding(*from->dtype), value));
}

Register Lowering::index(const Expr* subscript) {
  return compute(ops_.conversion(wide, subscript->type->scalar), evaluate(subscript)[0]);
}

void Lowering::check(Register value, std::int64_t limit, Register shown, std::int32_t fault) {
  emit({.code = Code::check,
        .a = value,
        .b = shown,
        .operand = static_cast<std::int32_t>(limit),
        .fault = fault});
}

Value Lowering::evaluate(const Expr* expr) {
  count_visit();
  const auto operand = [&](std::size_t i) { return evaluate(expr->operands[i])[0]; };
  switch (expr->kind) {
    case Kind::constant: return {constant(expr->type->scalar, expr->bits)};
    case Kind::operation: {
      const ScalarType type = expr->operands[0]->type->scalar;
      const Register left = operand(0);
      const Register right = is_unary(expr->op) ? left : operand(1);
      if (divides_integers(*expr)) {
        const Register is_zero =
            compute(ops_.conversion(wide, flag), compute(Op::equal, type, right, constant(type, 0)));
        check(is_zero, 1, is_zero, add_fault(expr->where, division_by_zero()));
      }
      return {compute(expr->op, type, left, right)};
    }
    case Kind::convert:
      if (expr->type->is_narrow()) return {recode(expr->type, expr->type, operand(0))};
      return {compute(ops_.conversion(expr->type->scalar, expr->operands[0]->type->scalar), operand(0))};
    case Kind::bit_cast:
      return {expr->type->is_narrow() ? recode(expr->type, expr->operands[0]->type, operand(0)) : operand(0)};
    case Kind::select: return evaluate_select(*expr);
    case Kind::call: return evaluate_call(*expr);
    case Kind::primitive: return evaluate_primitive(*expr);
    case Kind::atomic: return evaluate_atomic(*expr);
    case Kind::assignment: assign(expr->operands[0], expr->operands[1]); return {};
    case Kind::sequence: {
      Value last;
      for (const Expr* step : expr->operands) last = evaluate(step);
      return last;
    }
    case Kind::construct: {
      Value value;
      for (const Expr* part : expr->operands) {
        const Value scalars = evaluate(part);
        value.insert(value.end(), scalars.begin(), scalars.end());
      }
      if (value.empty()) value.resize(expr->type->scalars, constant(ScalarType::u64, 0));
      return value;
    }
    default: break;
  }
  if (!expr->is_in_buffer()) return read(locate(expr));
  Instruction load = buffer_access(*expr);
  load.code = Code::load;
  Value value = allocate(expr->type->scalars);
  for (const Register result : value) {
    load.result = result;
    emit(load);
    ++load.operand;
  }
  return value;
}

Value Lowering::evaluate_select(const Expr& expr) {
  Register test = evaluate(expr.operands[0])[0];
  // A side may change the variable that is the test.
  if (expr.has_effects) test = compute(ops_.conversion(flag, flag), test);
  if (!is_harmless(&expr)) note_split(expr, test);
  std::array<Value, 2> sides;
  for (const int i : {0, 1}) {
    const Expr* side = expr.operands[i + 1];
    if (is_harmless(side)) {
      sides[i] = evaluate(side);
      continue;
    }
    const Register chosen = i == 0 ? test : compute(Op::logical_not, flag, test);
    under_mask(compute(Op::bit_and, flag, mask(), chosen), [&] { sides[i] = evaluate(side); });
  }
  Value value;
  for (const Type* scalar : scalars_of(expr.type)) {
    value.push_back(
        compute(ops_.select(scalar->scalar), test, sides[0][value.size()], sides[1][value.size()]));
  }
  return value;
}

Value Lowering::evaluate_call(const Expr& expr) {
  std::vector<Value> arguments;
  std::vector<std::pair<Place, Value>> written;
  for (const Variable* parameter : expr.function->parameters) {
    const Expr* argument = expr.operands[arguments.size()];
    if (parameter->access == Access::in) {
      arguments.push_back(evaluate(argument));
      continue;
    }
    const Place place = locate(argument);
    arguments.push_back(read(place));
    // An item chosen at run time was gathered into a copy.
    if (place.dynamic_offset) written.emplace_back(place, arguments.back());
  }
  const Location outer = std::exchange(caller_, expr.where.in_library ? caller_ : expr.where);
  Value result = call(*expr.function, arguments);
  caller_ = outer;
  for (const auto& [place, value] : written) write(place, value, next_register_);
  return result;
}

Value Lowering::evaluate_primitive(const Expr& expr) {
  const std::string_view name = expr.name;
  if (name == "kr_thread") return {preset(Preset::Source::thread, ScalarType::u32, 0)};
  if (name.starts_with("kr_group_"))
    return {preset(Preset::Source::group, ScalarType::u32, name.back() - '0')};
  if (expr.is_barrier()) {
    emit({.code = Code::barrier,
          .operand = name == "kr_barrier",
          .fault = add_fault(expr.where, skipped_barrier())});
    return {};
  }
  std::array<Register, 3> operands{active_lanes, active_lanes, active_lanes};
  for (std::size_t i = 0; i < expr.operands.size(); ++i) operands[i] = evaluate(expr.operands[i])[0];
  if (name == "kr_prefetch") return {};
  if (name == "kr_check_index") {
    const std::int64_t length = from_bits<std::int64_t>(expr.operands[1]->bits);
    check(operands[0], length, operands[0], add_fault(expr.where, index_outside_axis(length)));
    return {};
  }
  if (name.starts_with("kr_shuffle")) {
    const Register thread = preset(Preset::Source::thread, ScalarType::u32, 0);
    const Register lane =
        name == "kr_shuffle" ? operands[1] : compute(Op::bit_xor, ScalarType::u32, thread, operands[1]);
    const Register result = allocate(1)[0];
    emit({.code = Code::shuffle, .result = result, .a = operands[0], .b = lane});
    return {result};
  }
  const VectorOp op = ops_.primitive(name, expr.type->scalar);
  if (op == nullptr)
    fail(ErrorCode::compile_failed, "{}: the CPU has no {} of {}", expr.where, name, expr.type);
  return {compute(op, operands[0], operands[1], operands[2])};
}

Value Lowering::evaluate_atomic(const Expr& expr) {
  Instruction atomic =
      expr.memory->is_shared ? place_access(locate(&expr), {}, Code::atomic_shared) : buffer_access(expr);
  if (!expr.memory->is_shared) atomic.code = Code::atomic;
  atomic.type = expr.type->scalar;
  atomic.atomic = atomic_named(expr.name);
  atomic.b = evaluate(expr.operands[1])[0];
  atomic.c = atomic.atomic == AtomicOp::cas ? evaluate(expr.operands[2])[0] : atomic.b;
  atomic.result = allocate(1)[0];
  emit(atomic);
  return {atomic.result};
}

}  // namespace kernelry::dialect
