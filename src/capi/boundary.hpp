// What every C function does at its edge: it checks pointers, numbers and sizes, and gives a status.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include <kernelry/kernelry.h>
#include <kernelry/dtype.hpp>

#include "core/format.hpp"

namespace kernelry::capi {

/// Makes the exception being handled this thread's message, and gives its status.
kr_status report_exception(const char* function) noexcept;

template <class Body>
kr_status guarded(Body body, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    body();
    return KR_OK;
  } catch (...) {
    return report_exception(function);
  }
}

template <class... Arguments>
[[noreturn]] void refuse(Pattern<Arguments...> pattern, const Arguments&... arguments) {
  fail<Arguments...>(ErrorCode::invalid_argument, pattern, arguments...);
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (!pointer) refuse("{} is null", name);
  return pointer;
}

/// For a function with one output, which is checked before the work and written after it.
template <class T, class Compute>
kr_status give(T* output, Compute compute, const char* function = __builtin_FUNCTION()) noexcept {
  return guarded(
      [&] {
        required(output, "the output");
        *output = compute();
      },
      function);
}

/// An empty array may be null.
template <class T>
std::span<T> array_of(T* items, std::size_t count, std::string_view name) {
  if (!items && count > 0) refuse("{} is null, and its count is {}", name, count);
  return {items, count};
}

inline const char* or_empty(const char* text) { return text ? text : ""; }

template <class Enum>
constexpr bool same_number(int number, Enum value) {
  return number == static_cast<int>(value);
}

template <class Enum>
Enum enum_from(std::int64_t number, Enum last, std::string_view name) {
  if (number < 0 || number > static_cast<int>(last)) {
    refuse("{} is {}, and must be from 0 to {}", name, number, static_cast<int>(last));
  }
  return static_cast<Enum>(number);
}

inline DType dtype_from(std::int64_t number) { return enum_from(number, all_dtypes.back(), "dtype"); }

/// A struct holds at least its size and one field.
inline constexpr std::size_t smallest_struct = 2 * sizeof(std::size_t);

/// How many bytes of the caller's struct both sides know. No struct may end in padding, or a field that is
/// added later would be read from an older caller's.
template <class Struct>
std::size_t shared_size(const Struct* given, std::string_view name, std::size_t least = smallest_struct) {
  const std::size_t size = required(given, name)->size;
  if (size < least || size % alignof(Struct) != 0) {
    refuse("{}->size is {}: set it to the size of the struct", name, size);
  }
  return std::min(size, sizeof(Struct));
}

/// The fields past the end of an older caller's struct, which has at least `least` bytes, are those of
/// `rest`.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name, std::size_t least = smallest_struct,
                   Struct rest = {}) {
  const std::size_t size = shared_size(given, name, least);
  std::memcpy(&rest, given, size);
  return rest;
}

/// As `give`, for a struct that starts with its size.
template <class Struct, class Compute>
kr_status give_struct(Struct* output, std::string_view name, Compute compute,
                      const char* function = __builtin_FUNCTION()) noexcept {
  return guarded(
      [&] {
        const std::size_t size = shared_size(output, name);
        Struct value = compute();
        value.size = output->size;
        std::memcpy(output, &value, size);
      },
      function);
}

}  // namespace kernelry::capi
