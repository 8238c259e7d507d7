// The text of error messages.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include <kernelry/export.hpp>

namespace kernelry {

/// A borrowed number, string, or value that has a `to_string`. It is printed only if a message is made.
class KERNELRY_API Printable {
public:
  template <class T>
  Printable(const T& value)
      : value_(&value), print_([](const void* held) { return print(*static_cast<const T*>(held)); }) {}

  std::string text() const { return print_(value_); }

private:
  static std::string shortest(double number);

  template <class T>
  static std::string print(const T& value) {
    if constexpr (std::integral<T>) {
      return std::to_string(value);
    } else if constexpr (std::floating_point<T>) {
      return shortest(value);
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      return std::string(std::string_view(value));
    } else {
      return std::string(to_string(value));
    }
  }

  const void* value_;
  std::string (*print_)(const void*);
};

/// The pattern, with the next argument in place of each `{}`.
KERNELRY_API std::string message(std::string_view pattern, std::initializer_list<Printable> arguments);

}  // namespace kernelry
