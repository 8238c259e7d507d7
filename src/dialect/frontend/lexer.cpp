#include "dialect/frontend/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "dialect/limits.hpp"

namespace kernelry::dialect {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_any_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_hex(std::string_view number) { return number.starts_with("0x") || number.starts_with("0X"); }

std::size_t number_length(std::string_view text) {
  const std::string_view exponents = is_hex(text) ? "pP" : "eE";
  std::size_t n = 1;
  while (n < text.size() && (is_word(text[n]) || text[n] == '.' ||
                             (is_any_of(text[n], "+-") && is_any_of(text[n - 1], exponents)))) {
    ++n;
  }
  return n;
}

std::pair<Token::Kind, std::size_t> classify(std::string_view text) {
  using enum Token::Kind;
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {number, number_length(text)};
  }
  if (is_word(text[0]))
    return {identifier, std::find_if_not(text.begin(), text.end(), is_word) - text.begin()};
  if (text[0] == '"') {
    const std::size_t close = text.find_first_of("\"\n", 1);
    if (close != std::string_view::npos && text[close] == '"') return {string, close + 1};
  }
  for (const std::string_view spelling :
       {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "->"}) {
    if (text[0] == spelling[0] && text.starts_with(spelling)) return {symbol, spelling.size()};
  }
  return {is_any_of(text[0], "+-*/%&|^~!<>=?:;,.()[]{}#") ? symbol : stray, 1};
}

/// The length of the blank, comment or line continuation that starts the text, if one does.
std::size_t blank_length(std::string_view text, const Location& where) {
  if (is_any_of(text[0], " \t\r\n\f\v")) return 1;
  if (text.starts_with("\\\n")) return 2;
  if (text.starts_with("\\\r\n")) return 3;
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (!text.starts_with("/*")) return 0;
  const std::size_t close = text.find("*/", 2);
  if (close == std::string_view::npos) reject(where, "this comment is never closed");
  return close + 2;
}

}  // namespace

std::string to_string(const Token& token) {
  if (token.kind == Token::Kind::end) return "the end of the source";
  if (token.kind == Token::Kind::stray && (token.text[0] < ' ' || token.text[0] > '~')) {
    return formatted("the byte {:#04x}", static_cast<unsigned char>(token.text[0]));
  }
  return formatted("'{}'", token.text);
}

std::vector<Token> tokenize(std::string_view text, Location start) {
  if (text.size() > max_source_bytes) {
    reject(start, "the source has {} bytes, and the most is {}", text.size(), max_source_bytes);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    reject(start, "the source is in UTF-16: save it as UTF-8");
  text = without_byte_order_mark(text);
  std::vector<Token> tokens;
  Token next{.where = start, .starts_line = true};
  while (!text.empty()) {
    std::size_t length = blank_length(text, next.where);
    if (length > 0) {
      next.starts_line |= text[0] == '\n';
      next.follows_space = true;
    } else {
      std::tie(next.kind, length) = classify(text);
      if (length > max_token_bytes)
        reject(next.where, "this token has {} bytes, and the most is {}", length, max_token_bytes);
      next.text = text.substr(0, length);
      tokens.push_back(next);
      next.starts_line = next.follows_space = false;
    }
    for (const char c : text.substr(0, length)) {
      next.where.line += c == '\n';
      next.where.column = c == '\n' ? 1 : next.where.column + 1;
    }
    text.remove_prefix(length);
  }
  return tokens;
}

Number parse_number(const Token& token) {
  const bool hex = is_hex(token.text);
  const std::string_view digits = token.text.substr(hex ? 2 : 0);
  const char* const end = digits.data() + digits.size();
  const auto suffix_of = [&](std::from_chars_result result) {
    if (result.ec == std::errc::result_out_of_range) reject(token.where, "{} is out of range", token);
    if (result.ec != std::errc()) reject(token.where, "{} is not a number", token);
    std::string suffix(result.ptr, end);
    for (char& c : suffix) c |= 'a' ^ 'A';
    return suffix;
  };

  if (digits.find_first_of(hex ? ".pP" : ".eE") != std::string_view::npos) {
    double value = 0;
    const auto format = hex ? std::chars_format::hex : std::chars_format::general;
    const std::string suffix = suffix_of(std::from_chars(digits.data(), end, value, format));
    if (suffix == "f") return {ScalarType::f32, to_bits(static_cast<float>(value)), true};
    if (suffix.empty() || suffix == "l") return {ScalarType::f64, to_bits(value), !suffix.empty()};
  } else {
    std::uint64_t value = 0;
    const int base = hex ? 16 : digits[0] == '0' ? 8 : 10;
    const std::string suffix = suffix_of(std::from_chars(digits.data(), end, value, base));
    if (suffix == "u") return {value >> 32 == 0 ? ScalarType::u32 : ScalarType::u64, value, true};
    if (suffix == "ul" || suffix == "ull") return {ScalarType::u64, value, true};
    if (suffix.empty() || suffix == "l" || suffix == "ll") {
      return {value >> 63 == 0 ? ScalarType::i64 : ScalarType::u64, value, !suffix.empty()};
    }
  }
  reject(token.where, "{} is not a number", token);
}

int precedence(const Token& token) {
  static constexpr std::pair<std::string_view, int> levels[] = {
      {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {"<=", 7},
      {">", 7},  {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [symbol, level] : levels) {
    if (token.is(symbol)) return level;
  }
  return 0;
}

std::optional<Op> binary_op(std::string_view symbol) {
  const auto* found = std::find(op_symbols.begin(), op_symbols.end(), symbol);
  const auto op = static_cast<Op>(found - op_symbols.begin());
  return is_unary(op) ? std::nullopt : std::optional(op);
}

}  // namespace kernelry::dialect
