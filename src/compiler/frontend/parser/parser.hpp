// Parses and checks in one pass. A helper's body is skipped where it is declared, and parsed anew for each
// set of argument types that calls it. The methods are spread over this folder's files.
#pragma once

#include <map>
#include <unordered_map>

#include "compiler/dialect.hpp"
#include "compiler/frontend/builder.hpp"
#include "compiler/frontend/parser/cursor.hpp"
#include "compiler/tiles/plan.hpp"

namespace kernelry::dialect {

struct Template;

/// What a name stands for: a type, an expression or a generic struct.
struct Symbol {
  const Type* type = nullptr;
  const Expr* value = nullptr;
  const Template* generic = nullptr;
  /// A variable, as a lambda that starts with `[]` sees it.
  bool is_out_of_reach = false;
};

struct Scope {
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, Symbol> symbols;

  const Symbol* find(std::string_view name) const {
    const auto found = symbols.find(name);
    return found != symbols.end() ? &found->second : outer != nullptr ? outer->find(name) : nullptr;
  }
  void declare(const Token& name, Symbol symbol);
};

using Lengths = std::vector<std::int64_t>;
/// The first length of `x[]`.
inline constexpr std::int64_t any_length = -1;

struct DeclaredParameter {
  Token name;
  /// Null for `auto`.
  const Type* type = nullptr;
  Lengths lengths;
  std::optional<Access> access;
  bool is_const = false;
  bool is_constexpr = false;
  bool strided = false;
  bool is_optional = false;
};

/// A helper, kernel, lambda or primitive, before it meets its arguments.
struct Declaration {
  Token name;
  /// Null for `auto`.
  const Type* result = nullptr;
  std::vector<DeclaredParameter> parameters;
  /// A primitive has none.
  std::optional<Cursor> body;
  const Scope* scope = nullptr;
  bool is_lambda = false;
  /// The library's, and replaced by a user's helper of its name.
  bool is_weak = false;
};

/// A generic struct, before it meets its arguments.
struct Template {
  /// One with no type is a `typename`, unless it has a length: then it is an `auto`, which takes memory.
  std::vector<DeclaredParameter> parameters;
  /// `vec` has none.
  std::optional<Cursor> body;
  const Scope* scope = nullptr;
  Type::Role role = Type::Role::plain;
  /// Its body is another type, after `using NAME =`.
  bool is_alias = false;
};

/// A native kernel's parameters, without the structs and typedefs that may come first.
std::span<const Token> after_declarations(std::span<const Token> tokens);

class Parser {
public:
  Parser(Program& program, const KernelSource& source, const Specialization& specialization,
         const TilePlan& tile_plan);

  /// The tokens must outlive the parser.
  void parse_library(std::span<const Token> tokens);
  void parse_file(std::span<const Token> tokens);

  // Each of these sets the program's entry.
  void select_kernel(std::string_view name, const Location& file);

  // These set only its parameters.
  void select_signature(std::string_view name, const Location& file);
  void select_parameters(std::span<const Token> tokens);

  /// Checks the helpers of a file that nothing has called, where their declarations say enough.
  void check_helpers(std::string_view file);
  const Function* library_function(std::string_view name);
  TileUse tile_use() const;

private:
  /// Where the parser stands. A call sets it aside to parse the helper.
  struct State {
    Cursor cursor;
    Scope* scope = nullptr;
    Function* function = nullptr;
    int loops = 0;
    int returns = 0;
    bool is_in_constexpr_loop = false;
    /// What `break` leaves, unless that is a loop.
    const Expr* switch_label = nullptr;
    /// Declarations of the parser's own variables, for the top of the function.
    Block temporaries;
  };

  /// A block's names, for as long as it lives.
  class InnerScope {
  public:
    explicit InnerScope(State& state) : state_(state), previous_(state.scope), scope_{previous_} {
      state.scope = &scope_;
    }
    ~InnerScope() { state_.scope = previous_; }
    InnerScope(const InnerScope&) = delete;
    InnerScope& operator=(const InnerScope&) = delete;

  private:
    State& state_;
    Scope* previous_;
    Scope scope_;
  };

  Cursor& cursor() { return state_.cursor; }
  /// Counts the tokens from `start` to the cursor, which may be passed over many times.
  void count_tokens(const Cursor& start);
  const Type* type_of(ScalarType scalar) const { return program_.types.of(scalar); }

  // types.cpp
  bool at_type(std::size_t ahead = 0);
  const Type* parse_type();
  const Type* parse_struct();
  const Type* parse_members(std::string name, const Location& where, const Template* generic = nullptr);
  const Type* parse_type_or_expression();
  Lengths parse_lengths();
  const Type* value_type(const Type* element, const Lengths& lengths, const Location& where);

  // enums.cpp
  const Type* parse_enum();
  const Expr* parse_enumerator();
  const Expr* exactly_as(const Expr* value, const Type* type, std::string_view what);

  // templates.cpp
  void parse_template();
  std::vector<Symbol> parse_template_arguments(const Token& name, const Template& generic);
  const Type* instance(const Token& name, const Template& generic, const std::vector<Symbol>& arguments);
  const Type* library_instance(std::string_view name, const Location& where,
                               const std::vector<Symbol>& arguments);
  /// An argument or a constant of a generic struct's instance, or null. A type gives its zero.
  const Expr* static_member(const Type* type, const Token& name);
  const Type* vector_type(const Type* item, const Expr* length);

  // declarations.cpp
  const Token& parse_name();
  void declare(const Token& name, Symbol symbol) { state_.scope->declare(name, symbol); }
  Variable* add_variable(const Token& name, const Type* type, bool is_const);
  const Expr* refer_to(const Memory* memory, const Location& where);
  bool at_declaration();
  void parse_declaration(Block& block);
  void parse_shared();
  void parse_variable(const Type* declared, bool is_const, Block& block);
  const Expr* parse_initializer(const Type* type);
  Operands parse_items(const std::function<const Type*(std::size_t)>& type_of_item);
  void parse_static_assert();

  // functions.cpp
  void parse_file_scope(std::span<const Token> tokens, Scope& scope);
  Declaration* parse_function(const Type* result, bool is_primitive);
  std::vector<DeclaredParameter> parse_parameters(std::string_view close);
  void add_overload(const Declaration* declaration);
  const Declaration& find_kernel(std::string_view name, const Location& file);
  Memory* kernel_buffer(const DeclaredParameter& parameter);
  Operands kernel_arguments(const std::vector<DeclaredParameter>& parameters);
  Operands typical_arguments(const Declaration& declaration);

  // calls.cpp
  const Expr* call(const Expr* callee, Operands arguments, const Location& where);
  const Expr* call_library(std::string_view name, Operands arguments, const Location& where);
  const Declaration& choose(const Expr* callee, const Operands& arguments, const Location& where);
  std::optional<int> match(const DeclaredParameter& parameter, const Expr* argument);
  const Function* instantiate(const Declaration& declaration, const Operands& arguments,
                              bool binds_constants);
  void parse_body(const Declaration& declaration, const Operands& arguments, bool binds_constants,
                  Function& function);

  // lambdas.cpp
  const Expr* parse_lambda();
  const Scope* capture(Cursor start, bool takes_variables);

  // loops.cpp
  void parse_loop(Block& block);
  void parse_constexpr_loop(Block& block);
  const Expr* parse_constexpr_step(const Token& counter, const Expr* value);

  // switch.cpp
  void parse_switch(Block& block);
  bool at_label();
  const Expr* parse_label(const Type* type);

  // views.cpp
  const Expr* view_parameter(const DeclaredParameter& parameter);
  const Expr* index_view(const Expr* view, const Expr* index, const Location& where);

  // tiles.cpp
  void parse_shared_tiles(Block& block);
  /// Null if the name is not one of theirs.
  const Expr* tile_builtin(const Token& name, const Operands& arguments);
  Statement parse_assembly();

  // print.cpp
  Statement parse_print(Block& block);

  // statements.cpp
  void parse_statement(Block& block);
  void skip_statement();
  Block parse_nested();
  void parse_block(Block& block);
  void parse_if(Block& block);
  Statement parse_jump();
  void parse_return(Block& block);
  void parse_simple_statements(Block& block);
  Statement parse_simple_statement(Block& block);
  Statement parse_pack();
  Statement assign(const Expr* target, const Expr* value);
  Statement assign_row(const Expr* row, const Expr* value, Block& block);
  const Expr* hold(const Expr* value, Block& block);
  void mark_written(const Expr* target);
  const Expr* parse_condition();

  // expressions.cpp
  const Expr* parse_expression();
  const Expr* parse_binary(int lowest);
  const Expr* parse_unary();
  const Expr* parse_postfix();
  const Expr* parse_primary();
  const Expr* parse_construction();
  const Expr* parse_element(const Expr* memory);
  const Expr* shared_row(const Expr* memory, const Expr* row);
  const Expr* parse_member(const Expr* structure);
  Operands parse_arguments();
  const Expr* element(const Expr* memory, const Expr* index, const Type* type, const Location& where);

  // builtins.cpp
  const Expr* parse_builtin(const Token& name);
  const Expr* parse_type_query(const Token& name);
  const Expr* buffer_query(const Token& name, const Operands& arguments);
  const Expr* builtin_call(const Token& name, Operands arguments);
  const Expr* atomic_call(const Token& name, const Operands& arguments);
  const Expr* library_builtin(const Token& name, const Operands& arguments);
  const Expr* map_scalars(const Expr* helper, const Expr* value, const Expr* extra);

  Program& program_;
  const KernelSource& source_;
  const Specialization& specialization_;
  const TilePlan& tile_plan_;
  TileUse tile_use_;
  Builder build_;
  Scope library_;
  Scope file_{&library_};
  State state_{Cursor({})};
  int depth_ = 0;
  std::size_t tokens_parsed_ = 0;
  std::deque<Declaration> declarations_;
  std::deque<Declaration> lambdas_;
  std::deque<Scope> captures_;
  std::deque<Template> templates_;
  std::map<const Type*, Scope> enumerators_;
  std::map<const Type*, Scope> static_members_;
  std::vector<const Declaration*> kernels_;
  /// Those of the kernel that is being compiled, once there is one.
  std::optional<Operands> kernel_buffers_;

  /// By the declaration's address, and then what each argument binds. Null while it is being parsed.
  std::map<std::vector<std::uint64_t>, const Function*> instances_;
  std::map<std::vector<std::uint64_t>, const Type*> struct_instances_;
};

}  // namespace kernelry::dialect
