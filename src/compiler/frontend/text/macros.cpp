#include "compiler/frontend/text/macros.hpp"

#include <algorithm>

#include "compiler/frontend/parser/cursor.hpp"

namespace kernelry::dialect {
namespace {

/// Takes a parenthesized list off the front of `tokens`.
std::vector<std::span<const Token>> take_arguments(std::span<const Token>& tokens, const Token& name) {
  std::vector<std::span<const Token>> arguments;
  std::size_t start = 1;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += static_cast<int>(tokens[i].is("(")) - static_cast<int>(tokens[i].is(")"));
    if (depth == 0 || (depth == 1 && tokens[i].is(","))) {
      arguments.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
    if (depth == 0) {
      tokens = tokens.subspan(start);
      return arguments;
    }
  }
  reject(name.where, "the arguments of the macro {} are never closed", name);
}

}  // namespace

void Macros::define(std::span<const Token> line) {
  Cursor cursor(line);
  const auto identifier = [&] {
    if (!cursor.peek().is_identifier()) reject(cursor.here(), "expected a name, but found {}", cursor.peek());
    return cursor.next().text;
  };
  const std::string_view name = identifier();
  Macro macro;
  if (!cursor.peek().follows_space && cursor.accept("(")) {
    macro.parameters.emplace();
    while (!cursor.accept(")")) {
      if (!macro.parameters->empty()) cursor.expect(",");
      macro.parameters->push_back(identifier());
    }
  }
  while (!cursor.at_end()) macro.body.push_back(cursor.next());
  macros_[name] = std::move(macro);
}

void Macros::expand(std::span<const Token> tokens, std::vector<Token>& output) {
  // An expansion may end in a macro's name, whose arguments follow it in `tokens`.
  std::optional<Token> carried;
  while (carried || !tokens.empty()) {
    Token token = carried ? *carried : tokens.front();
    if (!carried) tokens = tokens.subspan(1);
    carried.reset();
    if (++work_ > max_tokens) reject(token.where, "the source expands to more than {} tokens", max_tokens);

    const auto found = token.is_identifier() ? macros_.find(token.text) : macros_.end();
    const auto at_arguments = [&] { return !tokens.empty() && tokens.front().is("("); };
    token.is_final |= found != macros_.end() && found->second.is_expanding;
    if (found == macros_.end() || token.is_final || (found->second.parameters && !at_arguments())) {
      output.push_back(token);
      continue;
    }
    const Nesting nesting(depth_, token.where);
    Macro& macro = found->second;
    const auto body =
        substitute(macro, token, macro.parameters ? take_arguments(tokens, token) : Arguments{});
    const std::size_t before = output.size();
    macro.is_expanding = true;
    expand(body, output);
    macro.is_expanding = false;
    if (output.size() > before && at_arguments()) {
      carried = output.back();
      output.pop_back();
    }
  }
}

std::vector<Token> Macros::substitute(const Macro& macro, const Token& name, const Arguments& arguments) {
  const auto parameters = macro.parameters.value_or(std::vector<std::string_view>{});
  const std::size_t given =
      parameters.empty() && arguments.size() == 1 && arguments[0].empty() ? 0 : arguments.size();
  if (given != parameters.size()) {
    reject(name.where, "the macro {} takes {} arguments, not {}", name, parameters.size(), given);
  }
  std::vector<Token> result;
  for (std::size_t i = 0; i < macro.body.size(); ++i) {
    if (macro.body[i].is("##")) continue;
    const bool after_paste = i > 0 && macro.body[i - 1].is("##");
    const bool before_paste = i + 1 < macro.body.size() && macro.body[i + 1].is("##");
    const auto parameter = std::find(parameters.begin(), parameters.end(), macro.body[i].text);
    const std::size_t start = result.size();
    if (parameter == parameters.end()) {
      result.push_back(macro.body[i]);
      result.back().where = name.where;
    } else if (const auto argument = arguments[parameter - parameters.begin()]; after_paste || before_paste) {
      work_ += argument.size();
      result.insert(result.end(), argument.begin(), argument.end());
    } else {
      expand(argument, result);
    }
    if (after_paste && start > 0 && result.size() > start) {
      result[start - 1] = paste(result[start - 1], result[start]);
      result.erase(result.begin() + static_cast<std::ptrdiff_t>(start));
    }
    if (work_ > max_tokens) reject(name.where, "the source expands to more than {} tokens", max_tokens);
  }
  return result;
}

Token Macros::paste(const Token& left, const Token& right) {
  const std::string& text = texts_.emplace_back(std::string(left.text).append(right.text));
  work_ += text.size();
  const std::vector<Token> tokens = tokenize(text, left.where);
  if (tokens.size() != 1) reject(left.where, "{} and {} do not paste into one token", left, right);
  return tokens[0];
}

}  // namespace kernelry::dialect
