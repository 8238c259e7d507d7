#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "compiler/frontend/text/lexer.hpp"

namespace kernelry::dialect {

class Macros {
public:
  /// Pasted tokens are kept in `texts`.
  explicit Macros(std::deque<std::string>& texts) : texts_(texts) {}

  /// From what follows `#define`, which ends with an end token.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { macros_.erase(name); }
  bool is_defined(std::string_view name) const { return macros_.contains(name); }

  /// Appends the tokens to `output` with their macros expanded.
  void expand(std::span<const Token> tokens, std::vector<Token>& output);

private:
  struct Macro {
    std::optional<std::vector<std::string_view>> parameters;
    std::vector<Token> body;
    bool is_expanding = false;
  };
  using Arguments = std::vector<std::span<const Token>>;

  std::vector<Token> substitute(const Macro& macro, const Token& name, const Arguments& arguments);
  Token paste(const Token& left, const Token& right);

  std::deque<std::string>& texts_;
  std::unordered_map<std::string_view, Macro> macros_;
  std::size_t work_ = 0;
  int depth_ = 0;
};

}  // namespace kernelry::dialect
