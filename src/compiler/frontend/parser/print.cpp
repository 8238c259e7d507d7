// `print` makes a record of words, as core/signature.hpp lays it out, and the library adds that to the log.
#include "compiler/frontend/parser/parser.hpp"

namespace kernelry::dialect {
namespace {

class Record {
public:
  Record(Builder& build, TypeTable& types, const Location& where)
      : build_(build), types_(types), where_(where) {}

  void add(std::string_view text) { text_ += text; }

  void add(const Expr* value) {
    const Type* type = value->type;
    if (type->is_aggregate()) {
      for (std::int64_t i = 0; i < type->part_count(); ++i) {
        add(i == 0 ? "{" : ", ");
        add(build_.part(value, i, where_));
      }
      return add("}");
    }
    end_text();
    add_word(static_cast<Bits>(type->scalar));
    value = build_.cast(value, types_.of(type->scalar));
    if (size_of(type->scalar) == 4)
      return add_word(type->is_floating() ? build_.bit_cast(value, word_) : value);
    const Expr* bits = build_.bit_cast(value, types_.of(ScalarType::u64));
    add_word(bits);
    add_word(build_.binary(Op::shift_right, bits, build_.integer(32, where_), where_));
  }

  const Expr* finish() {
    end_text();
    words_.insert(words_.begin(), build_.constant(word_, words_.size() + 1, where_));
    return build_.construct(types_.array(word_, std::ssize(words_)), words_, where_);
  }

private:
  void add_word(Bits bits) { add_word(build_.constant(word_, bits, where_)); }
  void add_word(const Expr* word) {
    if (4 * (words_.size() + 1) >= max_print_bytes)
      reject(where_, "this print's text and values take more than {} bytes", max_print_bytes);
    words_.push_back(word);
  }

  void end_text() {
    if (text_.empty()) return;
    add_word(printed_text + text_.size());
    for (std::size_t start = 0; start < text_.size(); start += 4) {
      std::uint32_t word = 0;
      text_.copy(reinterpret_cast<char*>(&word), sizeof word, start);
      add_word(word);
    }
    text_.clear();
  }

  Builder& build_;
  TypeTable& types_;
  Location where_;
  const Type* word_ = types_.of(ScalarType::u32);
  std::string text_;
  Operands words_;
};

}  // namespace

Statement Parser::parse_print(Block& block) {
  const Location where = cursor().next().where;
  cursor().expect("(");
  std::string_view format = cursor().next().text;
  format = format.substr(1, format.size() - 2);
  Record record(build_, program_.types, where);
  for (std::size_t slot = format.find("{}"); slot != std::string_view::npos; slot = format.find("{}")) {
    if (!cursor().accept(",")) reject(cursor().here(), "print needs a value for each {{}} of its text");
    record.add(format.substr(0, slot));
    record.add(hold(build_.settle(parse_expression()), block));
    format.remove_prefix(slot + 2);
  }
  if (cursor().peek().is(",")) reject(cursor().here(), "print needs a {{}} in its text for each value");
  cursor().expect(")");
  record.add(format);
  return {.kind = Statement::Kind::evaluate, .value = call_library("kr_print", {record.finish()}, where)};
}

}  // namespace kernelry::dialect
