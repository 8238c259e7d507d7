#include <algorithm>
#include <random>

#include "compiler/frontend/text/lexer.hpp"
#include "core/embedded.hpp"
#include "fuzz/target.hpp"

namespace kernelry::fuzz {
namespace {

using dialect::Token;

/// None where a comment is left open.
std::vector<Token> tokens_of(std::string_view text) try {
  return dialect::tokenize(text, {});
} catch (const dialect::Rejection&) {
  return {};
}

/// Each different token of the seeds and of the dialect's library, so all the keywords and built-ins.
std::vector<Token> gather_vocabulary() {
  static const std::vector<std::string> seeds = kernel_target.seeds();
  std::vector<std::string_view> texts(seeds.begin(), seeds.end());
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with("compiler/library/")) texts.push_back(file.text);
  }
  std::vector<Token> words;
  for (const std::string_view text : texts) {
    for (const Token& token : tokens_of(text)) {
      const auto is_same = [&](const Token& word) { return word.is(token.text); };
      if (std::none_of(words.begin(), words.end(), is_same)) words.push_back(token);
    }
  }
  return words;
}

}  // namespace

std::string mutate_tokens(std::string_view text, unsigned seed) {
  static const std::vector<Token> vocabulary = gather_vocabulary();
  const std::vector<Token> tokens = tokens_of(text);
  std::mt19937 random(seed);
  const auto any_of = [&](const std::vector<Token>& list) -> const Token& {
    return list[random() % list.size()];
  };
  if (tokens.empty()) return std::string(any_of(vocabulary).text);

  // From a token through the next stop, which is often a whole argument or statement.
  const auto any_run = [&](std::string_view stops) {
    const std::string_view rest = text.substr(any_of(tokens).text.data() - text.data());
    return rest.substr(0, rest.find_first_of(stops, 1));
  };
  const auto replaced = [&](std::string_view old, std::string_view with) {
    return std::string(text).replace(old.data() - text.data(), old.size(), with);
  };
  switch (random() % 6) {
    case 0: return replaced(any_run(",;)]"), any_run(",;)]"));
    case 1: return replaced(any_run(";\n").substr(0, 0), any_run("\n"));
    case 2: return replaced(any_run(",;)]\n"), "");
    default: break;
  }
  const Token& old = any_of(tokens);
  const std::vector<Token>& donors = random() % 3 == 0 ? vocabulary : tokens;
  const Token* with = &any_of(donors);
  for (int tries = 0; tries < 8 && with->kind != old.kind; ++tries) with = &any_of(donors);
  return replaced(old.text, with->text);
}

}  // namespace kernelry::fuzz
