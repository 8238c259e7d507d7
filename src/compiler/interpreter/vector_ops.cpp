#include "compiler/interpreter/vector_ops.hpp"

#include <cmath>

#include <kernelry/extend/cpu/simd.hpp>

#include "compiler/ir/narrow.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compiler/interpreter/vector_ops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE::interpreter {

using namespace dialect;
using Flag = std::uint32_t;

template <class Result, class A, class B, Result (*Function)(A, B, B)>
void map(void* result, const void* a, const void* b, const void* c, std::size_t lanes) {
  for (std::size_t start = 0; start < lanes; start += lane_multiple) {
#pragma GCC ivdep
    for (std::size_t i = 0; i < lane_multiple; ++i) {
      static_cast<Result*>(result)[start + i] =
          Function(static_cast<const A*>(a)[start + i], static_cast<const B*>(b)[start + i],
                   static_cast<const B*>(c)[start + i]);
    }
  }
}

template <Op Which, class T>
HWY_INLINE auto operate(T a, T b, T) {
  return apply<Which>(a, b);
}

template <class To, class From>
HWY_INLINE To convert(From value, From, From) {
  return convert_number<To>(value);
}

template <class From>
HWY_INLINE Flag is_nonzero(From value, From, From) {
  return value != 0;
}

template <class T>
HWY_INLINE T choose(Flag test, T first, T second) {
  return test != 0 ? first : second;
}

VectorOp operation(Op op, ScalarType type) {
  return visit_op(op, [&](auto which) {
    return visit_scalar(type, [&]<class T>(T) -> VectorOp {
      constexpr Op Which = decltype(which)::value;
      return map<decltype(apply<Which>(T{}, T{})), T, T, operate<Which, T>>;
    });
  });
}

VectorOp conversion(ScalarType to, ScalarType from) {
  return visit_scalar(from, [&]<class From>(From) -> VectorOp {
    if (to == ScalarType::boolean) return map<Flag, From, From, is_nonzero<From>>;
    return visit_scalar(to, []<class To>(To) -> VectorOp { return map<To, From, From, convert<To, From>>; });
  });
}

template <class To, class From, To (*Function)(From)>
HWY_INLINE To of_first(From value, From, From) {
  return Function(value);
}

VectorOp encoding(DType narrow) {
  return visit_narrow(narrow, []<class Stored, class Wide>(Stored, Wide) -> VectorOp {
    return map<Flag, Wide, Wide, of_first<Flag, Wide, encode<Stored, Wide>>>;
  });
}

VectorOp decoding(DType narrow) {
  return visit_narrow(narrow, []<class Stored, class Wide>(Stored, Wide) -> VectorOp {
    return map<Wide, Flag, Flag, of_first<Wide, Flag, decode<Stored, Wide>>>;
  });
}

VectorOp select(ScalarType type) {
  if (size_of(type) == 8) return map<Bits, Flag, Bits, choose<Bits>>;
  return map<Flag, Flag, Flag, choose<Flag>>;
}

// The primitives that become vector instructions, by name and value.
#define KERNELRY_VECTOR_PRIMITIVES(X)     \
  X(sqrt, std::sqrt(a))                   \
  X(rsqrt, 1 / std::sqrt(a))              \
  X(fabs, std::fabs(a))                   \
  X(floor, std::floor(a))                 \
  X(ceil, std::ceil(a))                   \
  X(trunc, std::trunc(a))                 \
  X(rint, std::rint(a))                   \
  X(fma, std::fma(a, b, c))               \
  X(fmin, a < b || std::isnan(b) ? a : b) \
  X(fmax, a > b || std::isnan(b) ? a : b)

#define KERNELRY_DEFINE(name, value)                                        \
  template <class T>                                                        \
  HWY_INLINE T name##_of(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { \
    return value;                                                           \
  }
KERNELRY_VECTOR_PRIMITIVES(KERNELRY_DEFINE)

HWY_INLINE std::int32_t leading_zeros(Flag value, Flag, Flag) { return std::countl_zero(value); }
HWY_INLINE std::int32_t set_bits(Flag value, Flag, Flag) { return std::popcount(value); }

template <class T>
VectorOp float_primitive(std::string_view wanted) {
#define KERNELRY_FIND(name, value) \
  if (wanted == #name) return map<T, T, T, name##_of<T>>;
  KERNELRY_VECTOR_PRIMITIVES(KERNELRY_FIND)
  return nullptr;
}

VectorOp primitive(std::string_view name, ScalarType type) {
  if (name == "kr_leading_zeros") return map<std::int32_t, Flag, Flag, leading_zeros>;
  if (name == "kr_popcount") return map<std::int32_t, Flag, Flag, set_bits>;
  return type == ScalarType::f32 ? float_primitive<float>(name) : float_primitive<double>(name);
}

/// A buffer's bool is any nonzero byte.
struct Truth {
  Truth() = default;
  explicit Truth(Flag value) : byte(value) {}
  operator Flag() const { return byte != 0; }

  std::uint8_t byte;
};

// NOLINTBEGIN(bugprone-signed-char-misuse): an i8 is a number.
template <class Element, class Lane>
void read(void* lanes, const void* elements, std::int64_t stride, std::size_t count) {
  Lane* HWY_RESTRICT to = static_cast<Lane*>(lanes);
  const Element* HWY_RESTRICT from = static_cast<const Element*>(elements);
  const auto n = static_cast<std::int64_t>(count);
  if (stride == 1) {
    for (std::int64_t i = 0; i < n; ++i) to[i] = Lane(from[i]);
  } else if (stride == 0) {
    const auto value = Lane(*from);
    for (std::int64_t i = 0; i < n; ++i) to[i] = value;
  } else {
    for (std::int64_t i = 0; i < n; ++i) to[i] = Lane(from[i * stride]);
  }
}
// NOLINTEND(bugprone-signed-char-misuse)

template <class Element, class Lane>
void write(void* elements, std::int64_t stride, const void* lanes, std::size_t count) {
  Element* HWY_RESTRICT to = static_cast<Element*>(elements);
  const Lane* HWY_RESTRICT from = static_cast<const Lane*>(lanes);
  const auto n = static_cast<std::int64_t>(count);
  if (stride == 1) {
    for (std::int64_t i = 0; i < n; ++i) to[i] = Element(from[i]);
  } else {
    for (std::int64_t i = 0; i < n; ++i) to[i * stride] = Element(from[i]);
  }
}

template <class Element, class Lane = Element>
Transfer transfer_of(ScalarType type, std::int64_t parts = 1) {
  return {read<Element, Lane>, write<Element, Lane>, type, sizeof(Element), parts};
}

Transfer transfer(DType dtype) {
  switch (dtype) {
    case DType::f8e4m3: return transfer_of<Float8E4M3, float>(ScalarType::f32);
    case DType::f8e5m2: return transfer_of<Float8E5M2, float>(ScalarType::f32);
    case DType::f16: return transfer_of<Float16, float>(ScalarType::f32);
    case DType::bf16: return transfer_of<BFloat16, float>(ScalarType::f32);
    case DType::f32: return transfer_of<float>(ScalarType::f32);
    case DType::f64: return transfer_of<double>(ScalarType::f64);
    case DType::c32: return transfer_of<float>(ScalarType::f32, 2);
    case DType::c64: return transfer_of<double>(ScalarType::f64, 2);
    case DType::boolean: return transfer_of<Truth, Flag>(ScalarType::boolean);
    case DType::u8: return transfer_of<std::uint8_t, Flag>(ScalarType::u32);
    case DType::u16: return transfer_of<std::uint16_t, Flag>(ScalarType::u32);
    case DType::u32: return transfer_of<std::uint32_t>(ScalarType::u32);
    case DType::u64: return transfer_of<std::uint64_t>(ScalarType::u64);
    case DType::i8: return transfer_of<std::int8_t, std::int32_t>(ScalarType::i32);
    case DType::i16: return transfer_of<std::int16_t, std::int32_t>(ScalarType::i32);
    case DType::i32: return transfer_of<std::int32_t>(ScalarType::i32);
    case DType::i64: break;
  }
  return transfer_of<std::int64_t>(ScalarType::i64);
}

std::size_t count_active(const Flag* mask, std::size_t lanes) {
  Flag count = 0;
  for (std::size_t i = 0; i < lanes; ++i) count += mask[i];
  return count;
}

VectorOps table() {
  return {operation, conversion, encoding, decoding, select, primitive, transfer, count_active};
}

}  // namespace kernelry::HWY_NAMESPACE::interpreter
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

const dialect::VectorOps& dialect::vector_ops() {
  static const VectorOps ops = KERNELRY_BEST_TARGET(interpreter::table)();
  return ops;
}

}  // namespace kernelry
#endif
