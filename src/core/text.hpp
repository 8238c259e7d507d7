#pragma once

#include <string_view>

namespace kernelry {

/// Some editors start a UTF-8 file with the mark.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

}  // namespace kernelry
