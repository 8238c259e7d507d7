#include "compiler/jit/generator.hpp"

namespace kernelry::jit {
namespace {

using Kind = Expr::Kind;

Author author_of(const dialect::Location& where) {
  return where.in_library && where.file.find("math/") != std::string_view::npos ? Author::library
                                                                                : Author::user;
}

}  // namespace

Value Generator::zeros(const Type* type) {
  Value value;
  if (type->is_void()) return value;
  for (const Type* scalar : scalars_of(type)) value.push_back(gang_.constant(scalar->scalar, 0));
  return value;
}

Value Generator::evaluate(const Expr* expr) {
  count_visit();
  const Type* type = expr->type;
  const auto recoded = [&](const Type* from) {
    const Lanes value = scalar(expr->operands[0]);
    return gang_.decode(*type->dtype, gang_.encode(*from->dtype, value), value.spread);
  };
  switch (expr->kind) {
    case Kind::constant: return {gang_.constant(type->scalar, expr->bits)};
    case Kind::operation: return {evaluate_operation(*expr)};
    case Kind::convert:
      return {type->is_narrow()
                  ? recoded(type)
                  : gang_.convert(type->scalar, scalar(expr->operands[0]), author_of(expr->where))};
    case Kind::bit_cast:
      return {type->is_narrow() ? recoded(expr->operands[0]->type)
                                : gang_.bit_cast(type->scalar, scalar(expr->operands[0]))};
    case Kind::select: return evaluate_select(*expr);
    case Kind::call: return evaluate_call(*expr);
    case Kind::primitive: return evaluate_primitive(*expr);
    case Kind::atomic: return {atomic(*expr)};
    case Kind::assignment: assign(expr->operands[0], expr->operands[1]); return {};
    default: break;
  }
  Value value;
  const auto append = [&](const Value& more) { value.insert(value.end(), more.begin(), more.end()); };
  if (expr->kind == Kind::sequence) {
    for (const Expr* step : expr->operands) value = evaluate(step);
  } else if (expr->kind == Kind::construct) {
    for (const Expr* part : expr->operands) append(evaluate(part));
    if (expr->operands.empty()) value = zeros(type);
  } else if (expr->is_in_buffer()) {
    for_each_access(*expr, [&](const Transfer& access, std::size_t) { append(accesses_.load(access)); });
  } else {
    value = read(locate(expr));
  }
  findings_.visits += value.size();
  return value;
}

Lanes Generator::evaluate_operation(const Expr& expr) {
  const Lanes left = scalar(expr.operands[0]);
  const Lanes right = is_unary(expr.op) ? left : scalar(expr.operands[1]);
  if (divides_integers(expr))
    host_.require(gang_.operate(Op::not_equal, right, Bits{0}), right, at(expr, dialect::division_by_zero()));
  return gang_.operate(expr.op, left, right, author_of(expr.where));
}

Value Generator::evaluate_select(const Expr& expr) {
  const Lanes flag = scalar(expr.operands[0]);
  const Expr* first = expr.operands[1];
  const Expr* second = expr.operands[2];
  const std::size_t slot_count = flow_.slots.size();
  Value value;
  if (effort_.is_harmless(first) && effort_.is_harmless(second)) {
    value = evaluate(flag.is(0) ? second : first);
    const Value other = flag.known() ? value : evaluate(second);
    for (std::size_t i = 0; i < value.size(); ++i) value[i] = gang_.select(flag, value[i], other[i]);
  } else {
    Place result = in_slots(expr.type, zeros(expr.type));
    const auto holds = [&] {
      // The other side overwrites the lanes that are off.
      result.home = flow_.level();
      write(result, evaluate(first));
    };
    const auto fails = [&, level = flow_.level()] {
      result.home = level;
      write(result, evaluate(second));
    };
    flow_.branch(flag, holds, fails);
    value = read(result);
  }
  flow_.slots.resize(slot_count);
  return value;
}

Value Generator::evaluate_call(const Expr& expr) {
  const std::size_t slot_count = flow_.slots.size();
  const auto& parameters = expr.function->parameters;
  const bool writes =
      std::ranges::any_of(parameters, [](const Variable* each) { return each->access != Access::in; });
  std::vector<Place> arguments;
  for (const Variable* parameter : parameters) {
    const Expr* argument = expr.operands[arguments.size()];
    const bool needs_no_copy = !writes && !parameter->is_assigned && parameter->type->is_aggregate() &&
                               argument->root()->kind == Kind::variable;
    const bool is_shared = parameter->access != Access::in || needs_no_copy;
    arguments.push_back(is_shared ? locate(argument) : declare(parameter, evaluate(argument)));
  }
  const dialect::Location outer = std::exchange(caller_, expr.where.in_library ? caller_ : expr.where);
  Value result;
  in_facts_of(&expr, [&] { result = call(*expr.function, arguments); });
  caller_ = outer;
  flow_.slots.resize(slot_count);
  return result;
}

Lanes Generator::shuffle(const Lanes& value, const Lanes& lane) {
  costs.shuffles = true;
  if (value.is_uniform()) return value;
  const Lanes subgroup =
      gang_.operate(Op::bit_and, gang_.lane_numbers(lane.type), gang_.width - subgroup_size_);
  const Lanes source = gang_.operate(Op::add, subgroup, gang_.operate(Op::bit_and, lane, subgroup_size_ - 1));
  Ir words = gang_.vector(value);
  if (Ir order = gang_.vector(source); LLVMIsConstant(order) != 0)
    return gang_.make(value.type, code_.shuffle(words, order), value.spread);
  const Area area = private_area(sizeof(std::uint32_t), gang_.width);
  code_.store(words, area.base);
  return accesses_.load({area, source, DType::u32})[0];
}

Value Generator::evaluate_primitive(const Expr& expr) {
  const std::string_view name = expr.name;
  if (name == "kr_thread") return {thread_};
  if (name.starts_with("kr_group_")) return {group_[name.back() - '0']};
  Value operands;
  for (const Expr* operand : expr.operands) operands.push_back(scalar(operand));
  if (expr.is_barrier()) {
    schedule_->barrier(flow_.mask(), at(expr, dialect::skipped_barrier()));
    return {};
  }
  if (name == "kr_prefetch") {
    for (const auto& [memory, area] : areas_) {
      if (area.is_buffer() && operands[0].is(area.buffer)) accesses_.prefetch(area, operands[1]);
    }
    return {};
  }
  if (name == "kr_check_index") {
    const auto length = static_cast<std::int64_t>(operands[1].range.low);
    checked(operands[0], length, at(expr, dialect::index_outside_axis(length)));
    return {};
  }
  if (name == "kr_shuffle") return {shuffle(operands[0], operands[1])};
  if (name == "kr_shuffle_xor")
    return {
        shuffle(operands[0], gang_.operate(Op::bit_xor, gang_.lane_numbers(operands[1].type), operands[1]))};
  return {gang_.primitive(name, expr.type->scalar, operands, author_of(expr.where))};
}

}  // namespace kernelry::jit
