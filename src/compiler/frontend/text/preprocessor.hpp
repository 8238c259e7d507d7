#pragma once

#include <set>

#include <kernelry/source.hpp>

#include "compiler/frontend/text/macros.hpp"

namespace kernelry::dialect {

/// `#pragma unroll` becomes this token.
inline constexpr std::string_view unroll_marker = "#unroll";

class Preprocessor {
public:
  /// The tokens point into the headers, and into `texts`.
  Preprocessor(const std::map<std::string, std::string>& headers, std::deque<std::string>& texts)
      : headers_(headers), texts_(texts), macros_(texts) {}

  void define(std::string_view name, std::string_view value);

  /// The text's tokens, and then an end token. Its macros stay defined for the next text.
  std::vector<Token> run(std::string_view text, const Location& start);

private:
  struct Conditional {
    Location where;
    bool is_active;
    /// No later branch may be taken.
    bool is_settled;
    bool has_else = false;
  };
  using Conditionals = std::vector<Conditional>;

  void process(std::string_view text, const Location& start);
  bool conditional(const Token& name, std::span<const Token> line, Conditionals& open);
  void directive(const Token& name, std::span<const Token> line);
  void include(const Location& where, const std::string& wanted, bool looks_beside);
  bool evaluate(std::span<const Token> line);

  const std::map<std::string, std::string>& headers_;
  std::deque<std::string>& texts_;
  Macros macros_;
  std::set<std::string_view> included_once_;
  std::vector<Token> output_;
  std::size_t tokens_read_ = 0;
  int include_depth_ = 0;
};

}  // namespace kernelry::dialect
