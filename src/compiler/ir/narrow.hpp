// A narrow value, such as an f16, is held as the wider number that it equals. These give its stored bits.
#pragma once

#include <kernelry/extend/cpu/half.hpp>

#include "compiler/ir/operations.hpp"

namespace kernelry::dialect {

/// Calls `visitor` with a zero of the stored type, and one of the type that holds it.
template <class Visitor>
auto visit_narrow(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::f8e4m3: return visitor(Float8E4M3{}, float{});
    case DType::f8e5m2: return visitor(Float8E5M2{}, float{});
    case DType::f16: return visitor(Float16{}, float{});
    case DType::bf16: return visitor(BFloat16{}, float{});
    case DType::i8: return visitor(std::int8_t{}, std::int32_t{});
    case DType::i16: return visitor(std::int16_t{}, std::int32_t{});
    case DType::u8: return visitor(std::uint8_t{}, std::uint32_t{});
    default: return visitor(std::uint16_t{}, std::uint32_t{});
  }
}

template <class Stored>
using StoredBits = std::conditional_t<sizeof(Stored) == 1, std::uint8_t, std::uint16_t>;

/// Rounds a float, and wraps an integer.
template <class Stored, class Wide>
std::uint32_t encode(Wide value) {
  return std::bit_cast<StoredBits<Stored>>(Stored(value));
}

template <class Stored, class Wide>
Wide decode(std::uint32_t bits) {
  return Wide(std::bit_cast<Stored>(static_cast<StoredBits<Stored>>(bits)));
}

/// The value of `to` that has the bits with which `from` would store this one.
inline Bits fold_recoding(DType to, DType from, Bits value) {
  const std::uint32_t bits = visit_narrow(
      from, [&]<class Stored, class Wide>(Stored, Wide) { return encode<Stored>(from_bits<Wide>(value)); });
  return visit_narrow(
      to, [&]<class Stored, class Wide>(Stored, Wide) { return to_bits(decode<Stored, Wide>(bits)); });
}

}  // namespace kernelry::dialect
