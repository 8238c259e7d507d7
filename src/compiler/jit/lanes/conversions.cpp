// Between the scalar types, and to and from what memory holds. half.hpp has the same for one number.
#include <algorithm>

#include "compiler/jit/lanes/gang.hpp"

namespace kernelry::jit {
namespace {

using dialect::to_bits;

constexpr Bits sign_bit = 0x80000000;
constexpr Bits infinity = 0x7f800000;

/// A float of 8 or 16 bits.
struct Format {
  unsigned bits;
  unsigned mantissa_bits;
  bool has_infinity;

  unsigned dropped() const { return 23 - mantissa_bits; }
  /// The difference of the two exponents' biases, in an f32's exponent field.
  Bits rebias() const { return (128 - (Bits{1} << (bits - mantissa_bits - 2))) << 23; }
  Bits last() const { return (Bits{1} << (bits - 1)) - 1; }
  Bits first_special() const { return has_infinity ? last() >> mantissa_bits << mantissa_bits : last(); }
  Bits nan() const { return bits == 8 ? last() : first_special() | 1U << (mantissa_bits - 1); }
};

Format format_of(DType dtype) {
  return dtype == DType::f16      ? Format{16, 10, true}
         : dtype == DType::f8e5m2 ? Format{8, 2, true}
                                  : Format{8, 3, false};
}

/// Drops the low bits, rounding to nearest even.
Ir rounded(Code& code, Ir word, unsigned dropped) {
  Ir odd = code.binary(LLVMAnd, code.binary(LLVMLShr, word, dropped), 1);
  Ir almost_half = code.binary(LLVMAdd, word, (Bits{1} << (dropped - 1)) - 1);
  return code.binary(LLVMLShr, code.binary(LLVMAdd, almost_half, odd), dropped);
}

/// An operation on the f32s that have these bits.
Ir as_floats(Code& code, LLVMOpcode opcode, Ir word, Bits other) {
  Ir real = code.cast(LLVMBitCast, word, code.type_of(ScalarType::f32));
  return code.cast(LLVMBitCast, code.binary(opcode, real, other), code.integer(32));
}

Ir narrowed(Code& code, Ir word, DType dtype) {
  Ir magnitude = code.binary(LLVMAnd, word, ~sign_bit);
  Ir is_nan = code.compare(LLVMIntSGT, magnitude, infinity);
  if (dtype == DType::bf16) {
    Ir quiet = code.binary(LLVMOr, code.binary(LLVMLShr, word, 16), 0x40);
    return code.select(is_nan, quiet, rounded(code, word, 16));
  }
  const Format format = format_of(dtype);
  // Adding a number whose last bit is worth one subnormal leaves the rounded mantissa in the low bits.
  const Bits anchor = format.rebias() + ((format.dropped() + 1) << 23);
  Ir subnormal = code.binary(LLVMSub, as_floats(code, LLVMFAdd, magnitude, anchor), anchor);
  Ir normal = rounded(code, code.binary(LLVMSub, magnitude, format.rebias()), format.dropped());
  Ir finite =
      code.select(code.compare(LLVMIntSLT, magnitude, format.rebias() + (1U << 23)), subnormal, normal);
  Ir bounded = code.bounded("umin", finite, format.first_special());
  Ir sign = code.binary(LLVMLShr, code.binary(LLVMAnd, word, sign_bit), 32 - format.bits);
  return code.binary(LLVMOr, sign, code.select(is_nan, code.number_like(word, format.nan()), bounded));
}

Ir widened(Code& code, Ir word, DType dtype) {
  if (dtype == DType::bf16) return code.binary(LLVMShl, word, 16);
  const Format format = format_of(dtype);
  Ir magnitude = code.binary(LLVMAnd, word, format.last());
  Ir shifted = code.binary(LLVMShl, magnitude, format.dropped());
  Ir finite = as_floats(code, LLVMFMul, shifted, format.rebias() + to_bits(1.0F));
  Ir special = code.binary(LLVMOr, shifted, infinity);
  Ir sign = code.binary(LLVMAnd, code.binary(LLVMShl, word, 32 - format.bits), sign_bit);
  return code.binary(
      LLVMOr, sign,
      code.select(code.compare(LLVMIntSGE, magnitude, format.first_special()), special, finite));
}

/// As convert_number.
Ir saturated(Code& code, Ir integer, ScalarType to, Ir real, ScalarType from) {
  const auto [least, most] = dialect::visit_scalar(to, []<class T>(T) {
    return std::pair(to_bits(std::numeric_limits<T>::min()), to_bits(std::numeric_limits<T>::max()));
  });
  const auto limit = [&](LLVMRealPredicate passes, Bits bound) {
    Ir is_past =
        code.compare(passes, real, code.number_like(real, dialect::fold_conversion(from, to, bound)));
    integer = code.select(is_past, code.number_like(integer, bound), integer);
  };
  limit(LLVMRealOLE, least);
  limit(LLVMRealOGE, most);
  return code.select(code.compare(LLVMRealUNO, real, real), code.number_like(integer, 0), integer);
}

/// Whether no lane's sum of base and offset wraps.
bool stays_pattern_when_wider(const Lanes& value) {
  if (is_carry_free(value, offset_bits)) return true;
  const bool base_is_a_lane = std::ranges::count(*value.offsets, 0) > 0;
  return base_is_a_lane && value.range.high - value.range.low < 0x1p32 - (1 << offset_bits);
}

ScalarType scalar_type_of(DType dtype) {
  switch (kernelry::widened(dtype)) {
    case DType::boolean: return ScalarType::boolean;
    case DType::i32: return ScalarType::i32;
    case DType::u32: return ScalarType::u32;
    case DType::i64: return ScalarType::i64;
    case DType::u64: return ScalarType::u64;
    case DType::f32:
    case DType::c32: return ScalarType::f32;
    default: return ScalarType::f64;
  }
}

}  // namespace

Lanes Gang::convert(ScalarType to, const Lanes& value, Author author) {
  const ScalarType from = value.type;
  if (to == from) return value;
  if (to == ScalarType::boolean) return operate(Op::not_equal, value, Bits{0});
  if (const std::optional<Bits> bits = value.known())
    return constant(to, dialect::fold_conversion(to, from, *bits));
  if (!is_floating(to) && !is_floating(from)) {
    const bool loses_pattern =
        value.offsets != nullptr && size_of(to) > size_of(from) && !stays_pattern_when_wider(value);
    Ir narrow = from == ScalarType::boolean ? test(value) : loses_pattern ? vector(value) : value.ir;
    Lanes result = loses_pattern ? Lanes{{to, Spread::computed}} : value;
    if (from == ScalarType::boolean && !value.is_uniform())
      result.spread = std::max(value.spread, Spread::computed);
    result.type = to;
    result.range = value.range.in(to);
    result.ir = code.resize(narrow, 8 * size_of(to), is_signed(from));
    return result;
  }
  Ir source = from == ScalarType::boolean ? test(value) : operand(value, value.spread);
  const auto cast = [&](LLVMOpcode opcode) { return code.cast(opcode, source, code.type_of(to)); };
  if (!is_floating(from)) return make(to, cast(is_signed(from) ? LLVMSIToFP : LLVMUIToFP), value.spread);
  if (is_floating(to)) return make(to, cast(to == ScalarType::f64 ? LLVMFPExt : LLVMFPTrunc), value.spread);
  Ir integer = code.freeze(cast(is_signed(to) ? LLVMFPToSI : LLVMFPToUI));
  return make(to, author == Author::user ? saturated(code, integer, to, source, from) : integer,
              value.spread);
}

Lanes Gang::bit_cast(ScalarType to, const Lanes& value) {
  if (!is_floating(to) && !is_floating(value.type)) return convert(to, value);
  return make(to, code.cast(LLVMBitCast, operand(value, value.spread), code.type_of(to)), value.spread);
}

Ir Gang::encode(DType dtype, const Lanes& value) {
  if (dtype == DType::boolean) return code.resize(test(value), 8, false);
  Ir wide = operand(value, value.spread);
  if (dtype == DType::f16 && processor.converts_f16)
    return code.cast(LLVMBitCast, code.cast(LLVMFPTrunc, wide, code.half()), code.integer(16));
  Ir word = code.cast(LLVMBitCast, wide, code.integer(8 * size_of(value.type)));
  if (item_size(dtype) >= size_of(value.type)) return word;
  return code.resize(is_floating(value.type) ? narrowed(code, word, dtype) : word, 8 * item_size(dtype),
                     false);
}

Lanes Gang::decode(DType dtype, Ir stored, Spread spread) {
  const ScalarType type = scalar_type_of(dtype);
  if (dtype == DType::boolean) return make(type, code.compare(LLVMIntNE, stored, Bits{0}), spread);
  if (dtype == DType::f16 && processor.converts_f16)
    return make(type, code.cast(LLVMFPExt, code.cast(LLVMBitCast, stored, code.half()), code.type_of(type)),
                spread);
  const bool is_narrow = item_size(dtype) < size_of(type);
  Ir word = code.resize(stored, 8 * size_of(type), is_signed(type));
  if (is_narrow && is_floating(type)) word = widened(code, word, dtype);
  Lanes value = make(type, code.cast(LLVMBitCast, word, code.type_of(type)), spread);
  if (is_narrow && type == ScalarType::u32 && !value.known())
    value.range.high = (1 << 8 * item_size(dtype)) - 1;
  return value;
}

}  // namespace kernelry::jit
