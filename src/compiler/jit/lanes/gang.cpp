#include "compiler/jit/lanes/gang.hpp"

#include <algorithm>

namespace kernelry::jit {
namespace {

constexpr ScalarType truth = ScalarType::boolean;

/// In Op's order, from Op::add and from Op::equal.
constexpr std::array real_opcodes{LLVMFAdd, LLVMFSub, LLVMFMul, LLVMFDiv};
constexpr std::array real_tests{LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT, LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
constexpr std::array signed_tests{LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
constexpr std::array unsigned_tests{LLVMIntEQ, LLVMIntNE, LLVMIntULT, LLVMIntULE, LLVMIntUGT, LLVMIntUGE};

}  // namespace

Lanes Gang::constant(ScalarType type, Bits bits) const {
  Lanes lanes{{type}, code.number(code.type_of(type), bits)};
  if (is_floating(type)) return lanes;
  const double value = dialect::visit_scalar(
      type, [&]<class T>(T) { return static_cast<double>(dialect::from_bits<T>(bits)); });
  lanes.range = Range{value, value}.in(type);
  lanes.zeros = std::min(std::countr_zero(bits), offset_bits);
  return lanes;
}

Lanes Gang::make(ScalarType type, Ir value, Spread spread) {
  if (length_of(value) == 1) value = code.lane(value, std::int64_t{0});
  if (const std::optional<Bits> bits = known_bits(value)) return constant(type, *bits);
  if (length_of(value) == 0) return {{type}, value};
  if (type == truth) value = code.resize(value, processor.mask_bits, true);
  return {{type, std::max(spread, Spread::computed)}, value};
}

Ir Gang::vector(const Lanes& value) {
  if (!value.has_base()) return value.ir;
  if (value.type == truth && !value.is_uniform()) return code.resize(test(value), processor.mask_bits, true);
  Ir base =
      code.splat(value.type == truth ? code.resize(value.ir, processor.mask_bits, true) : value.ir, width);
  if (value.is_uniform()) return base;
  return code.binary(LLVMAdd, base, code.numbers(code.type_of(value.type), *value.offsets));
}

Ir Gang::as(Spread spread, const Lanes& value) {
  if (spread > Spread::pattern) return vector(value);
  return spread == Spread::pattern && value.type == truth ? bits(value) : value.ir;
}

Ir Gang::test(const Lanes& flag) {
  if (flag.spread == Spread::pattern)
    return code.reinterpret(code.resize(flag.ir, width, false), LLVMVectorType(code.integer(1), width));
  return flag.is_uniform() || processor.mask_bits == 1 ? flag.ir : code.compare(LLVMIntSLT, flag.ir, Bits{0});
}

Ir Gang::bits(const Lanes& flag) {
  if (flag.spread == Spread::pattern) return flag.ir;
  Ir packed = flag.is_uniform() ? code.resize(flag.ir, width, true)
                                : code.reinterpret(test(flag), code.integer(width));
  return code.resize(packed, 32, false);
}

Ir Gang::any(const Lanes& flag) {
  return flag.is_uniform() ? flag.ir : code.compare(LLVMIntNE, bits(flag), Bits{0});
}

Ir Gang::all(const Lanes& flag) {
  return flag.is_uniform() ? flag.ir : code.compare(LLVMIntEQ, bits(flag), all_lanes());
}

/// As apply_integer, so that no divisor traps.
Ir Gang::divide(Op op, ScalarType type, Ir a, Ir b) {
  const bool has_sign = is_signed(type);
  Ir is_special = code.compare(LLVMIntULE, code.binary(LLVMAdd, b, has_sign), has_sign);
  Ir divisor = code.select(is_special, code.number_like(b, 1), b);
  Ir quotient = nullptr;
  if (length_of(a) > 0 && size_of(type) == 4 && LLVMIsConstant(b) == 0) {
    // No processor divides vectors of integers, and an f64's quotient of two is close enough to truncate.
    const auto real = [&](Ir x) {
      return code.cast(has_sign ? LLVMSIToFP : LLVMUIToFP, x, code.type_of(ScalarType::f64));
    };
    quotient = code.cast(has_sign ? LLVMFPToSI : LLVMFPToUI, code.binary(LLVMFDiv, real(a), real(divisor)),
                         code.type_of(type));
  } else {
    code.add_hidden_size(4 * length_of(a));
    quotient = code.binary(has_sign ? LLVMSDiv : LLVMUDiv, a, divisor);
  }
  if (op == Op::remainder) return code.binary(LLVMSub, a, code.binary(LLVMMul, quotient, divisor));
  return LLVMIsNull(is_special) != 0 ? quotient
                                     : code.select(is_special, code.binary(LLVMMul, a, b), quotient);
}

Ir Gang::instruction(Op op, ScalarType type, Ir a, Ir b) {
  if (dialect::is_comparison(op)) {
    const auto which = static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::equal);
    if (is_floating(type)) return code.compare(real_tests[which], a, b);
    return code.compare((is_signed(type) ? signed_tests : unsigned_tests)[which], a, b);
  }
  if (is_floating(type))
    return op == Op::negate ? code.negate(a) : code.binary(real_opcodes[static_cast<std::size_t>(op)], a, b);
  const auto count = [&] { return code.binary(LLVMAnd, b, 8 * size_of(type) - 1); };
  switch (op) {
    case Op::add: return code.binary(LLVMAdd, a, b);
    case Op::subtract: return code.binary(LLVMSub, a, b);
    case Op::multiply: return code.binary(LLVMMul, a, b);
    case Op::bit_and: return code.binary(LLVMAnd, a, b);
    case Op::bit_or: return code.binary(LLVMOr, a, b);
    case Op::bit_xor: return code.binary(LLVMXor, a, b);
    case Op::shift_left: return code.binary(LLVMShl, a, count());
    case Op::shift_right: return code.binary(is_signed(type) ? LLVMAShr : LLVMLShr, a, count());
    case Op::negate: return code.binary(LLVMSub, code.number_like(a, 0), a);
    case Op::bit_not:
    case Op::logical_not: return code.binary(LLVMXor, a, ~Bits{0});
    default: return divide(op, type, a, b);
  }
}

/// An operation on integers or bools that needs no instruction, or a cheaper one.
std::optional<Lanes> Gang::simplified(Op op, const Lanes& a, const Lanes& b) {
  const Range range = range_after(op, a, b);
  if (range.low == range.high) {
    const Bits bits = static_cast<std::int64_t>(range.low);
    return constant(dialect::is_comparison(op) ? truth : a.type, bits);
  }
  const bool commutes = op == Op::add || op == Op::multiply || (op >= Op::bit_and && op <= Op::bit_xor);
  const std::optional<Bits> second = b.known();
  if (!second) return commutes && a.known() ? std::optional(operate(op, b, a)) : std::nullopt;
  switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right: return *second == 0 ? std::optional(a) : std::nullopt;
    case Op::multiply: return *second == 1 ? std::optional(a) : std::nullopt;
    case Op::bit_and:
      if (a.type == truth) return *second == 1 ? a : b;
      return a.is_uniform() && *second >> a.zeros == 0 ? std::optional(constant(a.type, 0)) : std::nullopt;
    case Op::divide:
    case Op::remainder:
      if (a.range.low < 0 || b.range.low < 1 || !std::has_single_bit(*second)) return {};
      return op == Op::divide ? operate(Op::shift_right, a, std::countr_zero(*second))
                              : operate(Op::bit_and, a, *second - 1);
    default: return {};
  }
}

Lanes Gang::operate(Op op, const Lanes& a, const Lanes& b, Author author) {
  const bool compares = dialect::is_comparison(op);
  if (compares && a.type == truth)
    return operate(op, convert(ScalarType::u32, a), convert(ScalarType::u32, b));
  const Spread spread = std::max(a.spread, b.spread);
  const auto compute = [&] {
    Ir first = operand(a, spread);
    return make(compares ? truth : a.type, instruction(op, a.type, first, operand(b, spread)), spread);
  };
  if (is_floating(a.type)) {
    const Lanes result = compute();
    if (author == Author::user && LLVMIsAInstruction(result.ir) != nullptr && op <= Op::multiply)
      LLVMSetFastMathFlags(result.ir, LLVMFastMathAllowContract);
    return result;
  }
  if (const std::optional<Lanes> simpler = simplified(op, a, b)) return *simpler;
  std::optional<Lanes> result = spread == Spread::pattern ? keep_pattern(op, a, b) : std::nullopt;
  if (!result) {
    result = compute();
    if (result->is_uniform()) result->zeros = std::max(result->zeros, zeros_after(op, a, b));
  }
  if (!result->known()) result->range = range_after(op, a, b);
  return *result;
}

Lanes Gang::select(const Lanes& flag, const Lanes& a, const Lanes& b) {
  if (flag.known()) return flag.is(1) ? a : b;
  if (a.ir == b.ir && a.offsets == b.offsets) return {joined(a, b), a.ir};
  if (a.type == truth && b.is(0)) return operate(Op::bit_and, flag, a);
  if (a.type == truth && a.is(1)) return operate(Op::bit_or, flag, b);
  Shape shape = joined(a, b);
  if (!flag.is_uniform())
    shape = {a.type, std::max({shape.spread, flag.spread, Spread::computed}), nullptr, 0, shape.range};
  Ir first = as(shape.spread, a);
  Ir second = as(shape.spread, b);
  return {shape, code.select(test(flag), first, second)};
}

}  // namespace kernelry::jit
