#pragma once

#include <string>
#include <string_view>

#include "core/format.hpp"

namespace kernelry::dialect {

struct Location {
  std::string_view file;
  int line = 1;
  int column = 1;
  /// A fault in the dialect's own library is reported where the user's code called it.
  bool in_library = false;
};

inline std::string to_string(const Location& where) {
  return formatted("{}:{}:{}", where.file, where.line, where.column);
}

/// A fault in a source, on its way out through the calls that led to it.
struct Rejection {
  Location where;
  std::string message;
};

template <class... Arguments>
[[noreturn]] void reject(const Location& where, Pattern<Arguments...> pattern,
                         const Arguments&... arguments) {
  throw Rejection{where, formatted<Arguments...>(pattern, arguments...)};
}

/// Runs a stage of the front end, and makes its Rejection the library's Error.
template <class Stage>
auto reporting_rejections(Stage stage) {
  try {
    return stage();
  } catch (const Rejection& rejection) {
    fail(ErrorCode::compile_failed, "{}: error: {}", rejection.where, rejection.message);
  }
}

}  // namespace kernelry::dialect
