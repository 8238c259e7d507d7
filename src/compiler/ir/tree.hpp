// The IR: a typed tree of structured statements. Every conversion is explicit, every helper is specialized
// for its arguments, and a buffer or shared array is one object for the whole program, however it was passed.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/location.hpp"
#include "compiler/ir/operations.hpp"
#include "compiler/ir/types.hpp"

namespace kernelry::dialect {

struct Function;

struct Variable {
  std::string_view name;
  const Type* type;
  /// Of a helper's parameter: any but `in` is passed by reference.
  Access access = Access::in;
  bool is_const = false;
  /// Whether anything changes it after it is initialized.
  bool is_assigned = false;
  /// Only the expression that assigns it reads it.
  bool is_temporary = false;
  /// The function that declared it in the source. Any other that uses it is a lambda.
  const Function* owner = nullptr;
};

/// A buffer or a shared array.
struct Memory {
  std::string_view name;
  /// As declared, so it may be narrow.
  const Type* element;
  bool is_shared = false;
  /// A shared array's. It is stored flat.
  std::vector<std::int64_t> lengths;
  Access access = Access::inout;
  bool strided = false;
  bool is_optional = false;
  /// An optional buffer that this specialization is launched without.
  bool is_absent = false;
  /// Declared `auto`.
  bool takes_any_dtype = false;
  /// A shared array that the dialect's library declares.
  bool in_library = false;
  /// Of a buffer that is declared as `x[][]`: the entry's parameter with its sizes and strides, and their
  /// order.
  const Variable* view = nullptr;
  Order order = Order::row_major;

  std::int64_t count() const {
    std::int64_t product = 1;
    for (const std::int64_t length : lengths) product *= length;
    return product;
  }
};

struct Declaration;

struct Expr {
  enum class Kind : std::uint8_t {
    constant,   // bits
    variable,   // variable
    element,    // memory[operands[0]]; if the type is an array, a pack that starts there
    part,       // member or item number `bits` of operands[0]
    item,       // operands[0][operands[1]]
    operation,  // op, on one or two operands of one type
    select,     // operands[0] ? operands[1] : operands[2], which evaluates one side
    convert,    // between scalars; a narrow one is made from its widened type
    bit_cast,
    construct,   // an aggregate from all of its parts, or from none for zero
    call,        // function
    primitive,   // a function of the target's, by name
    atomic,      // name, on memory[operands[0]]; its type is the integer or float that it works as
    assignment,  // operands[0] = operands[1]
    sequence,    // each of the operands in turn; the last gives the value
    // These two are never the CPU's.
    pack,      // the 16 bytes from memory[operands[0]], as an operand of a primitive or of assembly
    assembly,  // name is PTX, and the first `bits` operands are read and written
    // These two are only ever arguments, and never reach a finished tree.
    memory,
    overloads,
  };

  Kind kind;
  const Type* type;
  Location where;
  std::vector<const Expr*> operands;
  Op op = Op::add;
  Bits bits = 0;
  std::string_view name;
  Variable* variable = nullptr;
  const Memory* memory = nullptr;
  const Function* function = nullptr;
  std::vector<const Declaration*> overloads;

  /// Made of literals with no suffix: an i64, u64 or f64 that has yet to take its context's type. If it is a
  /// call, it has only a name so far.
  bool is_flexible = false;
  /// Made with a hexadecimal or octal literal that C takes for a u32.
  bool is_unsigned_word = false;
  bool is_read_only = false;
  bool is_lambda = false;
  /// A vector made of a shared array's elements, which the front end can assign one by one.
  bool is_shared_row = false;
  bool has_effects = false;
  /// Whether it holds a call that `inline_lambdas` replaces.
  bool calls_inline = false;
  int depth = 1;
  /// With the bodies of the helpers that it calls.
  int inlined_depth = 1;

  bool is_constant() const { return kind == Kind::constant; }
  bool is_barrier() const { return kind == Kind::primitive && name.ends_with("barrier"); }
  /// The variable or element that this is a part of, or else itself.
  const Expr* root() const { return kind == Kind::part || kind == Kind::item ? operands[0]->root() : this; }
  bool is_place() const { return root()->kind == Kind::variable || root()->kind == Kind::element; }
  bool is_in_buffer() const { return kind == Kind::element && !memory->is_shared; }
  /// Whether it is a call that takes that operand by reference.
  bool writes(std::size_t operand) const;
};

/// A constant, or an aggregate of constants.
inline bool is_known(const Expr* value) {
  return value->is_constant() || (value->kind == Expr::Kind::construct &&
                                  std::all_of(value->operands.begin(), value->operands.end(), is_known));
}

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : std::uint8_t {
    block,     // body; target, if any, is its label: a bool variable that starts as false
    declare,   // target, a variable, starts as value
    assign,    // target = value
    evaluate,  // value
    branch,    // if (value) body else other
    loop,      // for (; value; other) body
    do_loop,   // do body while (value)
    break_loop,
    continue_loop,
    leave,         // goes on after the block whose label is target
    return_value,  // value, or null
  };

  Kind kind;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
  Block body;
  Block other;
  bool unroll = false;

  bool is_loop() const { return kind == Kind::loop || kind == Kind::do_loop; }
  bool is_jump() const { return kind >= Kind::break_loop; }
};

/// Each statement comes before those inside it.
template <class Visit>
void for_each_statement(const Block& block, const Visit& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    for_each_statement(statement.body, visit);
    for_each_statement(statement.other, visit);
  }
}

struct Function {
  std::string_view name;
  /// Null while the first `return` of an `auto` function is still to come.
  const Type* result = nullptr;
  std::vector<Variable*> parameters;
  Block body;
  /// A lambda, or a helper that takes one. It may use the variables of the functions that led to its call.
  bool is_inline = false;
  bool writes_memory = false;
  bool writes_captures = false;
  bool returns_early = false;
  int inlined_depth = 0;
};

inline bool Expr::writes(std::size_t operand) const {
  return function != nullptr && function->parameters[operand]->access != Access::in;
}

/// What a launch passes beside the arguments. The library reads them by name.
struct LaunchValues {
  const Memory* status;
  Variable* tag;
  std::array<Variable*, 3> first_group;
  std::array<Variable*, 3> group_count;
};

struct Program {
  explicit Program(bool wide_index) : types(wide_index) {}

  const Function* entry = nullptr;
  /// The entry's parameters as declared. The function itself has only the values.
  std::vector<std::variant<const Variable*, const Memory*>> parameters;
  /// Runs after the entry, in every thread; may be null.
  const Function* epilogue = nullptr;
  LaunchValues launch{};
  std::vector<std::string> kernel_names;
  /// That a compute unit must have registers for, or 0.
  int resident_groups = 0;
  /// What multiplies its tiles, if it has any, and the dtype of the first product's operands.
  std::optional<MatrixUnit::Kind> matrix_unit;
  DType matrix_operand = DType::f32;
  /// What only the passes before `inline_lambdas` and `lower_labels` may meet.
  bool has_lambdas = false;
  bool has_labels = false;

  // The owners of all that the tree points to. Names point into these texts, or into the source.
  TypeTable types;
  std::deque<Expr> expressions;
  std::deque<Variable> variables;
  std::deque<Memory> memories;
  std::deque<Function> functions;
  std::deque<std::string> texts;
};

}  // namespace kernelry::dialect
