#include <algorithm>
#include <cmath>
#include <span>

#include "compiler/emit/printer.hpp"
#include "compiler/ir/limits.hpp"
#include "compiler/passes/drivers.hpp"

namespace kernelry::dialect {
namespace {

using Kind = Expr::Kind;

// In Op's order.
constexpr std::array binary_names{"add",        "subtract",    "multiply", "divide",
                                  "remainder",  "and",         "or",       "xor",
                                  "shift_left", "shift_right", "equal",    "not_equal",
                                  "less",       "less_equal",  "greater",  "greater_equal"};

bool is_product(const Expr* expr) { return expr->kind == Kind::operation && expr->op == Op::multiply; }
bool is_flag(const Expr* expr, bool value) {
  return expr->is_constant() && expr->type->is(ScalarType::boolean) && (expr->bits != 0) == value;
}

/// Whether it is a test for NaN if its operands, which are spelled differently, turn out to be one float.
bool may_compare_with_itself(const Expr& expr) {
  const Expr* left = expr.operands[0];
  const Expr* right = expr.operands[1];
  return is_comparison(expr.op) && expr.op != Op::less && expr.op != Op::greater &&
         left->type->is_floating() && !left->is_constant() && !right->is_constant() &&
         (left->variable == nullptr || left->variable != right->variable);
}

}  // namespace

/// A table is spelled out at each use, and so is a zero, so a short source can make a long text.
void Printer::count_part() {
  if (++parts_ > max_visits)
    fail(ErrorCode::compile_failed, "as printed, the kernel has more than {} parts", max_visits);
}

std::string Printer::expression(const Expr* expr) {
  count_part();
  const auto operand = [&](std::size_t i) { return expression(expr->operands[i]); };
  const auto operands = [&] {
    std::vector<std::string> texts;
    for (const Expr* each : expr->operands) texts.push_back(expression(each));
    return texts;
  };
  if (expr != expr->root() && is_table(expr->root())) return table_item(*expr);
  switch (expr->kind) {
    case Kind::constant: return constant(expr->type, expr->bits);
    case Kind::variable: {
      const auto& values = unit_.linkage.values;
      if (std::any_of(values.begin(), values.end(),
                      [&](const auto& value) { return value.first == expr->variable; })) {
        return spell(syntax_.block_field, name(expr->variable));
      }
      return spell(expr->variable->access == Access::in ? "{}" : syntax_.reference_use, name(expr->variable));
    }
    case Kind::element: return load(*expr);
    case Kind::part: return part(expr->operands[0]->type, operand(0), static_cast<std::int64_t>(expr->bits));
    case Kind::item: return formatted("{}.items[{}]", operand(0), subscript(expr->operands[1]));
    case Kind::operation: return operation(*expr);
    case Kind::select: return select(*expr);
    case Kind::convert:
    case Kind::bit_cast: return conversion(*expr);
    case Kind::construct: return make(expr->type, operands());
    case Kind::call: return call(expr->function, operands());
    case Kind::atomic: return atomic(*expr);
    case Kind::pack: return pack(*expr);
    case Kind::assembly: return assembly(*expr);
    case Kind::assignment: return assignment(expr->operands[0], expr->operands[1]);
    case Kind::sequence: return formatted("({})", joined(operands()));
    default: return formatted("{}({})", expr->name, joined(operands()));
  }
}

std::string Printer::assembly(const Expr& expr) {
  const auto list = [&](std::span<const Expr* const> operands, std::string_view access) {
    return joined(operands, ", ", [&](const Expr* operand) {
      const bool is_wide = size_of(operand->type->scalar) == 8;
      const char kind = operand->type->is_floating() ? (is_wide ? 'd' : 'f') : (is_wide ? 'l' : 'r');
      return formatted("\"{}{}\"({})", access, kind, expression(operand));
    });
  };
  const std::span operands(expr.operands);
  return formatted("asm volatile(\"{}\" : {} : {} : \"memory\")", expr.name,
                   list(operands.first(expr.bits), "+"), list(operands.subspan(expr.bits), ""));
}

std::string Printer::conversion(const Expr& expr) {
  const Type* to = expr.type;
  const Type* from = expr.operands[0]->type;
  const std::string value = expression(expr.operands[0]);
  if (expr.kind == Kind::convert)
    return to->is_narrow() ? from_stored_bits(to, stored_bits(to, value))
                           : convert(to->scalar, from->scalar, value);
  const ScalarType word = from->size() == 8 ? ScalarType::u64 : ScalarType::u32;
  // ptxas takes a 0 or 1 to survive any conversions, even with a bit cast between them.
  const bool hides =
      !expr.where.in_library && unit_.target.is_nvidia && unit_.target.language != Language::glsl;
  const auto hidden = [&](const std::string& bits) {
    return hides ? formatted("kr_hidden_{}({})", word, bits) : bits;
  };
  if (to->is_narrow()) return from_stored_bits(to, hidden(stored_bits(from, value)));
  if (from->is_floating())
    return cast(to->scalar, hidden(formatted("kr_{}_to_bits({})", from->scalar, value)));
  return formatted("kr_{}_from_bits({})", to->scalar, hidden(cast(word, value)));
}

std::string Printer::constant(const Type* type, Bits bits) {
  if (type->is(ScalarType::boolean)) return bits != 0 ? "true" : "false";
  return visit_scalar(type->scalar, [&]<class T>(T) {
    const T value = from_bits<T>(bits);
    const std::string_view width = sizeof(T) == 8 ? "l" : "";
    std::string text;
    if constexpr (std::is_floating_point_v<T>) {
      // No target spells an infinity or a NaN, and some flush a subnormal literal.
      if (bits != 0 && !std::isnormal(value))
        return formatted("kr_{}_from_bits({:#x}u{})", type->scalar, bits, width);
      // glslang computes with a literal as a double, without rounding it first.
      text =
          unit_.target.language == Language::glsl ? formatted("{}", double{value}) : formatted("{}", value);
      if (text.find_first_of(".e") == std::string::npos) text += ".0";
      text += sizeof(T) == 8 ? syntax_.f64_suffix : "f";
    } else if (std::is_signed_v<T> && value == std::numeric_limits<T>::min()) {
      text = formatted("{}{} - 1{}", value + 1, width, width);
    } else {
      text = formatted("{}{}{}", value, std::is_signed_v<T> ? "" : "u", width);
    }
    if (text[0] == '-') text = "(" + text + ")";
    // `long` and `long long` are different types to CUDA's overloads.
    return sizeof(T) == 8 && std::is_integral_v<T> ? cast(type->scalar, text) : text;
  });
}

std::string Printer::select(const Expr& expr) {
  std::string test = expression(expr.operands[0]);
  const Expr* first = expr.operands[1];
  const Expr* second = expr.operands[2];
  // PoCL takes what depends on `a || b` to be the same in all threads if `a` is, and keeps only one thread's
  // value past a barrier.
  if (may_be_pocl(unit_.target) && unit_.linkage.has_barrier && expr.type->is(ScalarType::boolean))
    test = formatted("kr_varying_for_pocl({})", test);
  if (is_flag(second, false)) return formatted("({} && {})", test, expression(first));
  if (is_flag(first, true)) return formatted("({} || {})", test, expression(second));
  return spell(expr.type->is_aggregate() ? syntax_.choose_aggregate : "({} ? {} : {})", test,
               expression(first), expression(second));
}

std::string Printer::operation(const Expr& expr) {
  const Expr* left = expr.operands[0];
  const Expr* right = expr.operands.back();
  if (is_unary(expr.op)) return formatted("({}{})", expr.op, expression(left));
  if (syntax_.wraps_operation(expr.op, left->type->scalar)) {
    return formatted("kr_{}_{}({}, {})", binary_names[static_cast<std::size_t>(expr.op)], left->type->scalar,
                     expression(left), expression(right));
  }
  if (may_be_nvvm(unit_.target) && may_compare_with_itself(expr)) {
    // NVVM forgets a constant NaN that it finds on both sides. Adding zero keeps the sides apart.
    return spell(syntax_.reorders_floats ? "({} {} kr_add({}, {}))" : "({} {} ({} + {}))", expression(left),
                 to_string(expr.op), expression(right), constant(right->type, 0));
  }
  if (!syntax_.reorders_floats || !expr.type->is_floating()) {
    return formatted("({} {} {})", expression(left), expr.op, expression(right));
  }
  const bool is_sum = expr.op == Op::add || expr.op == Op::subtract;
  const std::string_view sign = expr.op == Op::subtract ? "-" : "";
  const auto factors = [&](const Expr* product) {
    return formatted("{}, {}", expression(product->operands[0]), expression(product->operands[1]));
  };
  if (is_sum && is_product(left))
    return formatted("kr_fma({}, {}{})", factors(left), sign, expression(right));
  if (is_sum && is_product(right))
    return formatted("kr_fma({}{}, {})", sign, factors(right), expression(left));
  const std::string_view function = is_sum ? "add" : expr.op == Op::multiply ? "multiply" : "divide";
  return formatted("kr_{}({}, {}{})", function, expression(left), sign, expression(right));
}

std::string Printer::call(const Function* function, std::vector<std::string> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (function->parameters[i]->access != Access::in)
      arguments[i] = spell(syntax_.reference_argument, arguments[i]);
  }
  if (!syntax_.context_argument.empty()) arguments.emplace(arguments.begin(), syntax_.context_argument);
  return formatted("{}({})", unique_name(function, function->name), joined(arguments));
}

/// No parts make a zero.
std::string Printer::make(const Type* type, std::vector<std::string> parts) {
  count_part();
  if (type->is_scalar()) return parts.empty() ? constant(type, 0) : parts[0];
  if (parts.empty() && !syntax_.make_zero.empty()) return spell(syntax_.make_zero, name(type));
  for (auto i = std::ssize(parts); i < type->part_count(); ++i) parts.push_back(make(type->part(i), {}));
  if (!type->is_array()) return spell(syntax_.make_structure, name(type), joined(parts));
  parts[0] = spell(syntax_.first_item, parts[0]);
  return spell(syntax_.make_array, name(type), joined(parts), name(type->element));
}

std::string Printer::cast(ScalarType type, std::string_view value) {
  return spell(syntax_.cast, to_string(type), value);
}

std::string Printer::convert(ScalarType to, ScalarType from, std::string_view value) {
  return syntax_.wraps_conversion(to, from) ? formatted("kr_{}_from_{}({})", to, from, value)
                                            : cast(to, value);
}

/// Private and shared arrays are short, and GLSL takes no 64-bit index.
std::string Printer::subscript(const Expr* index) {
  const ScalarType type = index->type->scalar;
  return size_of(type) == 4 ? expression(index) : convert(ScalarType::i32, type, expression(index));
}

}  // namespace kernelry::dialect
