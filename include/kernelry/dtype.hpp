#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <kernelry/export.hpp>

namespace kernelry {

/// The numbers are fixed: the C ABI uses them. c32 is two f32; `boolean` prints as "bool".
enum class DType : std::uint8_t { f16, bf16, f32, f64, c32, c64, boolean, u8, i32, u32, i64 };

inline constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32,     DType::f64,
                                       DType::c32, DType::c64,  DType::boolean, DType::u8,
                                       DType::i32, DType::u32,  DType::i64};

KERNELRY_API std::string_view to_string(DType dtype);

/// The inverse of to_string. Throws unsupported_dtype.
KERNELRY_API DType parse_dtype(std::string_view name);

constexpr std::size_t item_size(DType dtype) {
  constexpr std::array<std::size_t, all_dtypes.size()> sizes{2, 2, 4, 8, 8, 16, 1, 1, 4, 4, 8};
  return sizes[static_cast<std::size_t>(dtype)];
}

constexpr bool is_floating(DType dtype) { return dtype <= DType::f64; }
constexpr bool is_complex(DType dtype) { return dtype == DType::c32 || dtype == DType::c64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::u8 && dtype <= DType::i64; }

/// The dtype that holds a C++ type. f16 and bf16 have no C++ type: convert them with `cast`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  if constexpr (std::is_same_v<T, double>) return DType::f64;
  if constexpr (std::is_same_v<T, std::complex<float>>) return DType::c32;
  if constexpr (std::is_same_v<T, std::complex<double>>) return DType::c64;
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
  if constexpr (std::is_same_v<T, std::uint8_t>) return DType::u8;
  if constexpr (std::is_same_v<T, std::int32_t>) return DType::i32;
  if constexpr (std::is_same_v<T, std::uint32_t>) return DType::u32;
  if constexpr (std::is_same_v<T, long> || std::is_same_v<T, long long>) return DType::i64;
  throw "no dtype holds this C++ type";
}

/// A C++ type that a tensor can hold.
template <class T>
concept Element = requires {
  typename std::integral_constant<DType, dtype_of<T>()>;
};

}  // namespace kernelry
