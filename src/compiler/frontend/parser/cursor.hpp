#pragma once

#include <span>
#include <utility>

#include "compiler/frontend/text/lexer.hpp"
#include "compiler/ir/limits.hpp"

namespace kernelry::dialect {

/// Counts one level of recursion for as long as it lives.
class Nesting {
public:
  Nesting(int& depth, const Location& where) : depth_(depth) {
    if (depth_ == max_nesting) reject(where, "this is nested more than {} deep", max_nesting);
    ++depth_;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

private:
  int& depth_;
};

/// Reads tokens, and never passes the last, which is an end token.
class Cursor {
public:
  explicit Cursor(std::span<const Token> tokens) : tokens_(tokens) {}

  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(ahead, tokens_.size() - 1)]; }
  const Location& here() const { return peek().where; }
  std::size_t remaining() const { return tokens_.size(); }
  bool at_end() const { return tokens_.size() == 1; }

  const Token& next() {
    const Token& token = peek();
    is_half_taken_ = false;
    if (!at_end()) tokens_ = tokens_.subspan(1);
    return token;
  }

  bool accept(std::string_view text) {
    const bool found = peek().is(text);
    if (found) next();
    return found;
  }

  /// Takes a `>`, or half of a `>>`.
  bool accept_closing_angle() {
    if (peek().is(">>") && !std::exchange(is_half_taken_, true)) return true;
    return accept(">") || accept(">>");
  }

  void expect(std::string_view text) {
    if (!accept(text)) reject(here(), "expected '{}', but found {}", text, peek());
  }

  void skip_group(std::string_view open, std::string_view close) {
    const Location start = here();
    expect(open);
    for (int depth = 1; depth > 0; next()) {
      if (at_end()) reject(start, "this '{}' is never closed", open);
      depth += static_cast<int>(peek().is(open)) - static_cast<int>(peek().is(close));
    }
  }

private:
  std::span<const Token> tokens_;
  bool is_half_taken_ = false;
};

}  // namespace kernelry::dialect
