#pragma once

#include <string>

#include <fmt/core.h>

#include <kernelry/error.hpp>

namespace kernelry {

/// fmt's implementation is compiled once, behind this function.
std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

namespace printing {

/// Hides the to_strings that a file happens to have declared, some of which would take a plain number.
void to_string() = delete;

/// The library's own types print through their to_string, and a path as UTF-8.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else if constexpr (requires { value.u8string(); }) {
    const std::u8string text = value.u8string();
    return std::string(text.begin(), text.end());
  } else {
    return value;
  }
}

}  // namespace printing

using printing::printable;

template <class... Arguments>
using Pattern = fmt::format_string<decltype(printable(std::declval<const Arguments&>()))...>;

template <class... Arguments>
std::string formatted(Pattern<Arguments...> pattern, const Arguments&... arguments) {
  const auto pack = [&](const auto&... values) {
    return format_packed(pattern, fmt::make_format_args(values...));
  };
  return pack(printable(arguments)...);
}

template <class... Arguments>
[[noreturn]] void fail(ErrorCode code, Pattern<Arguments...> pattern, const Arguments&... arguments) {
  throw Error(code, formatted<Arguments...>(pattern, arguments...));
}

/// The items, as `print` gives them, with a separator between them.
template <class Range, class Print>
std::string joined(const Range& items, std::string_view separator, Print print) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += print(item);
    first = false;
  }
  return text;
}

template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  return joined(items, separator, [](const auto& item) { return formatted("{}", item); });
}

}  // namespace kernelry
