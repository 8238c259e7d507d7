#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include <kernelry/export.hpp>

namespace kernelry {

/// The numbers are fixed: the C ABI and stored files use them. c32 is two f32; `boolean` prints as "bool".
/// The 8-bit floats are OCP's, of which e4m3 has no infinity.
enum class DType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  c32,
  c64,
  boolean,
  u8,
  i32,
  u32,
  i64,
  i8,
  i16,
  u16,
  u64,
  f8e4m3,
  f8e5m2,
};

/// Each has the letter that NumPy gives it.
enum class DTypeKind : char {
  boolean = 'b',
  signed_integer = 'i',
  unsigned_integer = 'u',
  floating = 'f',
  complex = 'c',
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  DTypeKind kind;
  std::size_t size;
  /// What a kernel that reads a buffer of it gets. Statistics have this dtype.
  DType widened;
  /// As PyTorch calls it, and NumPy if it has the dtype.
  std::string_view array_name;
  bool in_numpy;
  /// Empty if the format lacks it.
  std::string_view safetensors_name;
  std::uint8_t dlpack_code;
};

// clang-format off
inline constexpr auto dtype_table = std::to_array<DTypeInfo>({
    {DType::f16,     "f16",    DTypeKind::floating,         2,  DType::f32,     "float16",       true,  "F16",     2},
    {DType::bf16,    "bf16",   DTypeKind::floating,         2,  DType::f32,     "bfloat16",      false, "BF16",    4},
    {DType::f32,     "f32",    DTypeKind::floating,         4,  DType::f32,     "float32",       true,  "F32",     2},
    {DType::f64,     "f64",    DTypeKind::floating,         8,  DType::f64,     "float64",       true,  "F64",     2},
    {DType::c32,     "c32",    DTypeKind::complex,          8,  DType::c32,     "complex64",     true,  "C64",     5},
    {DType::c64,     "c64",    DTypeKind::complex,          16, DType::c64,     "complex128",    true,  "",        5},
    {DType::boolean, "bool",   DTypeKind::boolean,          1,  DType::boolean, "bool",          true,  "BOOL",    6},
    {DType::u8,      "u8",     DTypeKind::unsigned_integer, 1,  DType::u32,     "uint8",         true,  "U8",      1},
    {DType::i32,     "i32",    DTypeKind::signed_integer,   4,  DType::i32,     "int32",         true,  "I32",     0},
    {DType::u32,     "u32",    DTypeKind::unsigned_integer, 4,  DType::u32,     "uint32",        true,  "U32",     1},
    {DType::i64,     "i64",    DTypeKind::signed_integer,   8,  DType::i64,     "int64",         true,  "I64",     0},
    {DType::i8,      "i8",     DTypeKind::signed_integer,   1,  DType::i32,     "int8",          true,  "I8",      0},
    {DType::i16,     "i16",    DTypeKind::signed_integer,   2,  DType::i32,     "int16",         true,  "I16",     0},
    {DType::u16,     "u16",    DTypeKind::unsigned_integer, 2,  DType::u32,     "uint16",        true,  "U16",     1},
    {DType::u64,     "u64",    DTypeKind::unsigned_integer, 8,  DType::u64,     "uint64",        true,  "U64",     1},
    {DType::f8e4m3,  "f8e4m3", DTypeKind::floating,         1,  DType::f32,     "float8_e4m3fn", false, "F8_E4M3", 10},
    {DType::f8e5m2,  "f8e5m2", DTypeKind::floating,         1,  DType::f32,     "float8_e5m2",   false, "F8_E5M2", 12},
});
// clang-format on

/// In the order of their numbers.
inline constexpr auto all_dtypes = [] {
  std::array<DType, dtype_table.size()> dtypes{};
  for (std::size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = dtype_table[i].dtype;
  return dtypes;
}();

constexpr const DTypeInfo& dtype_info(DType dtype) { return dtype_table[static_cast<std::size_t>(dtype)]; }

KERNELRY_API std::string_view to_string(DType dtype);

/// The inverse of to_string. Throws unsupported_dtype.
KERNELRY_API DType parse_dtype(std::string_view name);

constexpr std::size_t item_size(DType dtype) { return dtype_info(dtype).size; }
constexpr DType widened(DType dtype) { return dtype_info(dtype).widened; }

constexpr bool is_floating(DType dtype) { return dtype_info(dtype).kind == DTypeKind::floating; }
constexpr bool is_complex(DType dtype) { return dtype_info(dtype).kind == DTypeKind::complex; }
constexpr bool is_unsigned(DType dtype) { return dtype_info(dtype).kind == DTypeKind::unsigned_integer; }
constexpr bool is_integer(DType dtype) {
  return dtype_info(dtype).kind == DTypeKind::signed_integer || is_unsigned(dtype);
}

/// What two dtypes meet in, as in the Array API standard; and between kinds, the higher kind's dtype, as in
/// PyTorch. There is none for u64 and a signed integer, nor for an 8-bit float and any other.
KERNELRY_API std::optional<DType> promoted(DType a, DType b);

/// Of a complex dtype's parts. Any other is its own.
constexpr DType part_of(DType dtype) {
  return dtype == DType::c32 ? DType::f32 : dtype == DType::c64 ? DType::f64 : dtype;
}

/// The dtype that holds a C++ type. Floats narrower than f32 have no C++ type: convert them with `cast`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  if constexpr (std::is_same_v<T, double>) return DType::f64;
  if constexpr (std::is_same_v<T, std::complex<float>>) return DType::c32;
  if constexpr (std::is_same_v<T, std::complex<double>>) return DType::c64;
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
  // Plain char is signed on some processors and not on others.
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>) {
    for (const DTypeInfo& info : dtype_table) {
      const bool has_sign = is_unsigned(info.dtype) == std::is_unsigned_v<T>;
      if (is_integer(info.dtype) && has_sign && info.size == sizeof(T)) return info.dtype;
    }
  }
  throw "no dtype holds this C++ type";
}

/// A C++ type that a tensor can hold.
template <class T>
concept Element = requires {
  typename std::integral_constant<DType, dtype_of<T>()>;
};

}  // namespace kernelry
