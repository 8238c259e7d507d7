// Prints the IR as C. A target gives its Syntax, a prelude that defines the scalar types and the
// primitives, and the entry point.
#pragma once

#include <functional>
#include <map>

#include "compiler/emit/emit.hpp"

namespace kernelry::dialect {

/// Where the targets' spellings differ. Each {} is filled as its comment says.
struct Syntax {
  std::string_view prelude;
  /// The primitives of tiles, for a kernel that has any.
  std::string_view tiles_prelude;
  std::string_view structure;          // name, members
  std::string_view make_structure;     // type, parts
  std::string_view make_array;         // type, items, item type
  std::string_view first_item = "{}";  // item
  std::string_view make_zero;          // type; if it is empty, every part is spelled out
  std::string_view cast;               // type, value
  std::string_view choose_aggregate = "({} ? {} : {})";
  std::string_view reference_parameter;  // type, name
  std::string_view reference_use;        // name
  std::string_view reference_argument;   // place
  /// Every function's first parameter, through which it finds buffers and launch values.
  std::string_view context_parameter;
  std::string_view context_argument;
  std::string_view block_field;  // name
  std::string_view constants;
  /// Items of kr_short_tables; if it is empty, a short table is spelled out at each use.
  std::string_view short_tables;
  std::string_view buffer;  // name
  std::string_view shared;  // name
  /// An element of a shared array that is held as packs.
  std::string_view word_of_packs = "{}[{}]";  // array, index
  /// The type of a buffer's field in the block.
  std::string_view block_address;
  std::string_view f64_suffix;
  std::string_view unroll;
  /// The compiler would reorder float operators, so they print as the prelude's kr_add and its kin, or as
  /// fma.
  bool reorders_floats = false;
  /// What the target would get wrong, and so prints as a function of the prelude's: kr_divide_i32(a, b),
  /// kr_u64_from_f32(x) and their kin.
  bool (*wraps_operation)(Op op, ScalarType type) = [](Op, ScalarType) { return false; };
  bool (*wraps_conversion)(ScalarType to, ScalarType from) = [](ScalarType, ScalarType) { return false; };
  /// An access is seen by other threads after a barrier only if it is marked.
  bool marks_coherence = false;
};

class Printer {
public:
  Printer(const Unit& unit, const Syntax& syntax);

  std::string name(const Memory* memory) { return unique_name(memory, memory->name); }
  /// The type of a shared array's elements, as it is declared.
  std::string storage_type(const Memory* shared);
  /// The members of the struct that holds the arguments. The signature's constants follow them.
  std::string block_members();
  /// Statements that call the entry with its arguments from the block.
  std::string entry_calls();

  /// The whole text. `globals` stand ahead of the functions, and `entry_point` after them.
  std::string assemble(std::string_view globals, std::string_view entry_point);

private:
  template <class... Parts>
  static std::string spell(std::string_view pattern, const Parts&... parts) {
    return format_packed(pattern, fmt::make_format_args(parts...));
  }

  // print_declarations.cpp
  std::string unique_name(const void* object, std::string_view name);
  std::string name(const Variable* variable) { return unique_name(variable, variable->name); }
  std::string name(const Type* type);
  std::string field_name(const Variable* value, std::size_t scalar);
  std::string from_scalars(const Type* type, const std::function<std::string(const Type*)>& next);
  std::string from_block(const Variable* value);
  std::string function(const Function& function);

  // print_statements.cpp
  std::string block(const Block& statements, int indent);
  std::string statement(const Statement& statement, int indent);
  std::string branch(const Statement& statement, int indent);
  std::string loop(const Statement& statement, int indent);
  std::string simple_statement(const Statement& statement);
  std::string assignment(const Expr* target, const Expr* value);

  // print_expressions.cpp
  void count_part();
  std::string expression(const Expr* expr);
  std::string constant(const Type* type, Bits bits);
  std::string select(const Expr& expr);
  std::string assembly(const Expr& expr);
  std::string operation(const Expr& expr);
  std::string call(const Function* function, std::vector<std::string> arguments);
  std::string make(const Type* type, std::vector<std::string> parts);
  std::string cast(ScalarType type, std::string_view value);
  std::string conversion(const Expr& expr);
  std::string convert(ScalarType to, ScalarType from, std::string_view value);
  std::string subscript(const Expr* index);
  static std::string part(const Type* type, std::string_view aggregate, std::int64_t number);

  // print_memory.cpp
  std::string address(const Expr& access);
  std::string_view reach(const Expr& access) const;
  std::string shared_place(const Expr& access);
  std::string stored_bits(const Type* narrow, std::string_view value);
  std::string from_stored_bits(const Type* narrow, std::string_view bits);
  std::string load(const Expr& element);
  std::string store(const Expr& element, std::string_view value);
  bool is_table(const Expr* root) const;
  std::size_t short_table_start(const Expr* table);
  std::string table_item(const Expr& place);
  std::string atomic(const Expr& expr);
  std::string pack(const Expr& expr);
  std::string decode(const Type* element, std::uint32_t offset, std::uint32_t size);
  std::vector<std::string> encode(const Type* element, const std::vector<std::string>& values);

  const Unit& unit_;
  const Syntax& syntax_;
  std::map<const void*, std::string> names_;
  /// Types and buffer accessors, written on first use.
  std::string definitions_;
  /// These stand after the globals, which they read.
  std::string table_accessors_;
  std::string short_tables_;
  std::map<std::string, std::size_t> short_table_starts_;
  std::set<std::string> accessors_;
  std::set<const Memory*> coherent_;
  std::size_t parts_ = 0;
};

}  // namespace kernelry::dialect
