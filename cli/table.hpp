#pragma once

#include <sstream>
#include <string>
#include <vector>

namespace kernelry::cli {

using Table = std::vector<std::vector<std::string>>;

/// Prints the rows indented, with their columns aligned to the left.
void print_table(const Table& rows);

std::string with_decimals(double value, int decimals);

/// The parts, printed one after another.
template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class Range>
std::string joined_names(const Range& items, const char* separator) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += separator;
    if constexpr (requires { to_string(item); }) {
      text += to_string(item);
    } else {
      text += item;
    }
  }
  return text;
}

}  // namespace kernelry::cli
