#include "compiler/frontend/text/preprocessor.hpp"

#include <algorithm>
#include <filesystem>

#include "compiler/frontend/parser/cursor.hpp"
#include "core/embedded.hpp"
#include "platform/utf8_path.hpp"

namespace kernelry::dialect {
namespace {

/// The integer expression of an `#if`, after its macros are expanded.
class Condition {
public:
  explicit Condition(std::span<const Token> tokens) : cursor_(tokens) {}

  bool holds() {
    const Bits value = ternary();
    if (!cursor_.at_end())
      reject(cursor_.here(), "expected the end of the condition, but found {}", cursor_.peek());
    return value != 0;
  }

private:
  Bits ternary() {
    const Nesting nesting(depth_, cursor_.here());
    const Bits test = binary(1);
    if (!cursor_.accept("?")) return test;
    const Bits first = ternary();
    cursor_.expect(":");
    const Bits second = ternary();
    return test != 0 ? first : second;
  }

  Bits binary(int lowest) {
    Bits left = unary();
    while (precedence(cursor_.peek()) >= lowest) {
      const Token& symbol = cursor_.next();
      const Bits right = binary(precedence(symbol) + 1);
      if (const auto op = binary_op(symbol.text)) {
        left = fold(*op, ScalarType::i64, left, right);
      } else {
        left = symbol.is("&&") ? left != 0 && right != 0 : left != 0 || right != 0;
      }
    }
    return left;
  }

  Bits unary() {
    const Nesting nesting(depth_, cursor_.here());
    const Token& token = cursor_.next();
    if (token.is("!")) return unary() == 0;
    if (token.is("~")) return ~unary();
    if (token.is("-")) return 0 - unary();
    if (token.is("+")) return unary();
    if (token.is("(")) {
      const Bits value = ternary();
      cursor_.expect(")");
      return value;
    }
    // As in C, a name that is not a macro is 0.
    if (token.is_identifier()) return token.is("true");
    if (token.kind == Token::Kind::number && !is_floating(parse_number(token).type))
      return parse_number(token).bits;
    reject(token.where, "expected an integer in the condition, but found {}", token);
  }

  Cursor cursor_;
  int depth_ = 0;
};

/// `_Pragma("unroll")` is how a macro says `#pragma unroll`.
void resolve_pragma_operators(std::vector<Token>& tokens) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[kept++] = tokens[i];
    if (!token.is("_Pragma")) continue;
    for (const std::string_view wanted : {"(", "\"unroll\"", ")"}) {
      if (++i == tokens.size() || tokens[i].text != wanted)
        reject(token.where, "_Pragma takes only \"unroll\"");
    }
    token = {Token::Kind::symbol, unroll_marker, token.where};
  }
  tokens.resize(kept);
}

Token end_after(const Token& last) {
  Token end{.where = last.where};
  end.where.column += static_cast<int>(last.text.size());
  return end;
}

/// What stands between the quotes or the angle brackets.
std::string included_name(std::span<const Token> line) {
  if (line[0].kind == Token::Kind::string)
    return std::string(line[0].text.substr(1, line[0].text.size() - 2));
  const auto end = std::ranges::find_if(line, [](const Token& token) { return token.is(">"); });
  if (!line[0].is("<") || end == line.end())
    reject(line[0].where, "#include takes a \"name\" or a <name>, not {}", line[0]);
  return joined(std::span(line.begin() + 1, end), "", [](const Token& token) { return token.text; });
}

}  // namespace

void Preprocessor::define(std::string_view name, std::string_view value) {
  const std::string& file = texts_.emplace_back(formatted("<the define {}>", name));
  std::vector<Token> line = tokenize(texts_.emplace_back(formatted("{} {}", name, value)), {file});
  line.push_back({.where = {file}});
  macros_.define(line);
}

std::vector<Token> Preprocessor::run(std::string_view text, const Location& start) {
  output_.clear();
  process(text, start);
  resolve_pragma_operators(output_);
  for (const Token& token : output_) {
    if (token.kind == Token::Kind::stray) reject(token.where, "{} cannot stand outside a comment", token);
  }
  output_.push_back(end_after(output_.empty() ? Token{.where = start} : output_.back()));
  return std::move(output_);
}

void Preprocessor::process(std::string_view text, const Location& start) {
  const std::vector<Token> tokens = tokenize(text, start);
  tokens_read_ += tokens.size() + text.size() / 16;
  if (tokens_read_ > max_tokens) reject(start, "the source and its includes pass {} tokens", max_tokens);

  const auto starts_directive = [](const Token& token) { return token.starts_line && token.is("#"); };
  Conditionals open;
  for (auto at = tokens.begin(); at != tokens.end();) {
    const bool is_active = open.empty() || open.back().is_active;
    if (!starts_directive(*at)) {
      const auto end = std::find_if(at, tokens.end(), starts_directive);
      if (is_active) macros_.expand({at, end}, output_);
      at = end;
      continue;
    }
    const auto end = std::find_if(at + 1, tokens.end(), [](const Token& token) { return token.starts_line; });
    if (end - at > 1) {
      std::vector<Token> line(at + 2, end);
      line.push_back(end_after(end[-1]));
      if (!conditional(at[1], line, open) && is_active) directive(at[1], line);
    }
    at = end;
  }
  if (!open.empty()) reject(open.back().where, "this #if has no #endif");
}

bool Preprocessor::conditional(const Token& name, std::span<const Token> line, Conditionals& open) {
  if (name.is("if") || name.is("ifdef") || name.is("ifndef")) {
    const bool is_reached = open.empty() || open.back().is_active;
    if (is_reached && line[0].kind == Token::Kind::stray)
      reject(line[0].where, "{} cannot stand outside a comment", line[0]);
    const bool holds =
        is_reached && (name.is("if") ? evaluate(line) : macros_.is_defined(line[0].text) == name.is("ifdef"));
    open.push_back({name.where, holds, holds || !is_reached});
    return true;
  }
  if (!name.is("elif") && !name.is("else") && !name.is("endif")) return false;
  if (open.empty()) reject(name.where, "this #{} has no #if", name.text);
  if (name.is("endif")) {
    open.pop_back();
    return true;
  }
  Conditional& current = open.back();
  if (current.has_else) reject(name.where, "this #{} follows an #else", name.text);
  current.has_else = name.is("else");
  current.is_active = !current.is_settled && (current.has_else || evaluate(line));
  current.is_settled |= current.is_active;
  return true;
}

void Preprocessor::directive(const Token& name, std::span<const Token> line) {
  if (name.is("define")) {
    macros_.define(line);
  } else if (name.is("undef")) {
    macros_.undefine(line[0].text);
  } else if (name.is("include")) {
    std::vector<Token> expanded;
    macros_.expand(line, expanded);
    include(expanded[0].where, included_name(expanded), !expanded[0].is("<"));
  } else if (name.is("error")) {
    reject(name.where, "{}",
           joined(line.first(line.size() - 1), " ", [](const Token& token) { return token.text; }));
  } else if (name.is("pragma") && line[0].is("once")) {
    included_once_.insert(name.where.file);
  } else if (name.is("pragma") && line[0].is("unroll") && line.size() == 2) {
    output_.push_back({Token::Kind::symbol, unroll_marker, name.where});
  } else if (name.is("pragma")) {
    reject(name.where, "the only pragmas are '#pragma once' and '#pragma unroll', with no count");
  } else {
    reject(name.where, "#{} is not a directive", name.text);
  }
}

void Preprocessor::include(const Location& where, const std::string& wanted, bool looks_beside) {
  if (include_depth_ == max_include_depth)
    reject(where, "includes are nested more than {} deep", max_include_depth);
  const auto neighbour = platform::utf8_path(where.file).replace_filename(platform::utf8_path(wanted));
  const std::string beside =
      looks_beside ? platform::utf8_text(neighbour.lexically_normal().generic_u8string()) : wanted;
  for (const std::string& path : {beside, wanted}) {
    EmbeddedFile file;
    if (const auto header = headers_.find(path); header != headers_.end() && !where.in_library) {
      file = {header->first, header->second};
    } else if (const EmbeddedFile* embedded = find_embedded(path)) {
      file = *embedded;
    } else {
      continue;
    }
    const Nesting nesting(include_depth_, where);
    if (!included_once_.contains(file.path))
      process(file.text, {.file = file.path, .in_library = where.in_library});
    return;
  }
  reject(where, "\"{}\" is not among the source's headers", wanted);
}

bool Preprocessor::evaluate(std::span<const Token> line) {
  std::vector<Token> resolved;
  for (Cursor cursor(line); !cursor.at_end();) {
    resolved.push_back(cursor.next());
    if (!resolved.back().is("defined")) continue;
    const bool parenthesized = cursor.accept("(");
    resolved.back().kind = Token::Kind::number;
    resolved.back().text = macros_.is_defined(cursor.next().text) ? "1" : "0";
    if (parenthesized) cursor.expect(")");
  }
  std::vector<Token> expanded;
  macros_.expand(resolved, expanded);
  expanded.push_back(line.back());
  return Condition(expanded).holds();
}

}  // namespace kernelry::dialect
