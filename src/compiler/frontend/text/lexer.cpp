#include "compiler/frontend/text/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "compiler/ir/limits.hpp"
#include "core/text.hpp"

namespace kernelry::dialect {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_space(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
bool is_line_end(char c) { return c == '\r' || c == '\n'; }
bool is_any_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_hex(std::string_view number) { return number.starts_with("0x") || number.starts_with("0X"); }

bool continues_character(char c) { return (c & 0xc0) == 0x80; }

/// Of the LF, CRLF or CR that starts the text; else 0.
std::size_t line_end_length(std::string_view text) {
  return text.starts_with("\r\n") ? 2 : text.starts_with('\n') || text.starts_with('\r');
}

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
    const std::size_t close = text.find_first_of("\"\r\n", 1);
    if (close != std::string_view::npos && text[close] == '"') return {string, close + 1};
  }
  if (is_any_of(text[0], "(),;{}[]")) return {symbol, 1};
  for (const std::string_view spelling :
       {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--",
        "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "##", "->", "::"}) {
    if (text[0] == spelling[0] && text.starts_with(spelling)) return {symbol, spelling.size()};
  }
  if (is_any_of(text[0], "+-*/%&|^~!<>=?:.#")) return {symbol, 1};
  const std::string_view rest = text.substr(1, 3);
  if (static_cast<unsigned char>(text[0]) < 0xc0) return {stray, 1};
  return {stray, 1 + (std::find_if_not(rest.begin(), rest.end(), continues_character) - rest.begin())};
}

/// The length of the blank, comment or line continuation that starts the text, if one does.
std::size_t blank_length(std::string_view text, const Location& where) {
  if (text[0] > ' ' && text[0] != '/' && text[0] != '\\') return 0;
  if (is_space(text[0])) return std::find_if_not(text.begin(), text.end(), is_space) - text.begin();
  if (const std::size_t length = line_end_length(text)) return length;
  if (text[0] == '\\' && line_end_length(text.substr(1)) > 0) return 1 + line_end_length(text.substr(1));
  if (text.starts_with("//")) return std::find_if(text.begin(), text.end(), is_line_end) - text.begin();
  if (!text.starts_with("/*")) return 0;
  const std::size_t close = text.find("*/", 2);
  if (close == std::string_view::npos) reject(where, "this comment is never closed");
  return close + 2;
}

/// A character that may not show, or that may pass for another.
std::string describe_character(std::string_view bytes) {
  struct Kind {
    char32_t first;
    char32_t last;
    std::string_view name;
  };
  static constexpr Kind kinds[] = {{0x00, 0x9f, "a control character"},
                                   {0xa0, 0xa0, "a no-break space"},
                                   {0xad, 0xad, "a soft hyphen"},
                                   {0x2000, 0x200a, "a typographic space"},
                                   {0x200b, 0x200d, "a zero-width space or joiner"},
                                   {0x200e, 0x200f, "a mark of text direction"},
                                   {0x2010, 0x2015, "a typographic dash"},
                                   {0x2018, 0x201f, "a typographic quote"},
                                   {0x2028, 0x2029, "a line separator"},
                                   {0x202a, 0x202e, "a mark of text direction"},
                                   {0x202f, 0x202f, "a narrow no-break space"},
                                   {0x2060, 0x206f, "an invisible character"},
                                   {0x2212, 0x2212, "a typographic minus"},
                                   {0x3000, 0x3000, "an ideographic space"},
                                   {0xfeff, 0xfeff, "a byte-order mark"}};
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const int ones = std::countl_one(lead);
  if (ones == 1 || (ones > 0 && std::ssize(bytes) != ones))
    return formatted("the byte {:#04x} (which is not UTF-8)", lead);
  std::uint32_t code = lead & 0x7f >> ones;
  for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3f);
  for (const auto& [first, last, name] : kinds) {
    if (code >= first && code <= last) return formatted("{} (U+{:04X})", name, code);
  }
  return formatted("'{}' (U+{:04X})", bytes, code);
}

}  // namespace

std::string to_string(const Token& token) {
  if (token.kind == Token::Kind::end) return "the end of the source";
  if (token.kind == Token::Kind::stray && (token.text[0] < ' ' || token.text[0] > '~'))
    return describe_character(token.text);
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
  tokens.reserve(text.size() / 4);
  Token next{.where = start, .starts_line = true};
  while (!text.empty()) {
    std::size_t length = blank_length(text, next.where);
    if (length > 0) {
      next.starts_line |= line_end_length(text) > 0;
      next.follows_space = true;
    } else {
      std::tie(next.kind, length) = classify(text);
      if (length > max_token_bytes)
        reject(next.where, "this token has {} bytes, and the most is {}", length, max_token_bytes);
      next.text = text.substr(0, length);
      tokens.push_back(next);
      next.starts_line = next.follows_space = false;
    }
    for (std::size_t i = 0; i < length; ++i) {
      const bool ends_line = is_line_end(text[i]) && line_end_length(text.substr(i)) == 1;
      next.where.line += ends_line;
      next.where.column = ends_line ? 1 : next.where.column + 1;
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
      return {value >> 63 == 0 ? ScalarType::i64 : ScalarType::u64, value, !suffix.empty(),
              suffix.empty() && base != 10 && value >> 31 == 1};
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
  const auto found = std::find(op_symbols.begin(), op_symbols.end(), symbol);
  const auto op = static_cast<Op>(found - op_symbols.begin());
  return is_unary(op) ? std::nullopt : std::optional(op);
}

std::optional<Op> compound_op(const Token& token) {
  const std::string_view text = token.text;
  const bool assigns = text.size() > 1 && text.ends_with('=') && precedence(token) == 0;
  return assigns || text == "++" || text == "--" ? binary_op(text.substr(0, text.size() - 1)) : std::nullopt;
}

}  // namespace kernelry::dialect
