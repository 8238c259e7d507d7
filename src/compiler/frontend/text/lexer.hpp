#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/location.hpp"
#include "compiler/ir/operations.hpp"

namespace kernelry::dialect {

struct Token {
  /// A stray character is an error only outside a skipped `#if`, so it is a token too.
  enum class Kind : std::uint8_t { identifier, number, string, symbol, stray, end };

  Kind kind = Kind::end;
  std::string_view text;
  Location where;
  bool starts_line = false;
  bool follows_space = false;
  /// It names a macro inside that macro's own expansion, so it is never expanded.
  bool is_final = false;

  bool is(std::string_view other) const { return text == other; }
  bool is_identifier() const { return kind == Kind::identifier; }
};

/// As an error message shows it.
std::string to_string(const Token& token);

/// The tokens point into `text`. `start` is where it begins.
std::vector<Token> tokenize(std::string_view text, Location start);

struct Number {
  /// With no suffix, the widest of its kind.
  ScalarType type;
  Bits bits;
  bool has_suffix;
  /// As Expr::is_unsigned_word.
  bool is_unsigned_word = false;
};

Number parse_number(const Token& token);

/// How tightly a binary operator binds; 0 for any other token.
int precedence(const Token& token);

/// The binary operator that a symbol spells. `&&` and `||` are not among them.
std::optional<Op> binary_op(std::string_view symbol);

/// The binary operator that `+=`, `++` or one of their kin applies.
std::optional<Op> compound_op(const Token& token);

}  // namespace kernelry::dialect
