// The type rules: builds checked expressions from checked operands, and folds constants.
#pragma once

#include <functional>

#include "compiler/ir/limits.hpp"
#include "compiler/ir/make.hpp"

namespace kernelry::dialect {

class Builder {
public:
  /// Complex arithmetic is written in the library, which the parser calls for us.
  using LibraryCall = std::function<const Expr*(std::string_view name, Operands, const Location&)>;

  Builder(Program& program, ScalarType default_float, LibraryCall call_library)
      : program_(program), default_float_(default_float), call_library_(std::move(call_library)) {}

  const Expr* add(Expr expr);
  const Expr* constant(const Type* type, Bits bits, const Location& where, bool is_flexible = false);
  const Expr* integer(std::int64_t value, const Location& where);
  const Expr* boolean(bool value, const Location& where);
  const Expr* zero(const Type* type, const Location& where);
  const Expr* reference(Variable* variable, const Location& where);

  /// Rejects what has no value, and gives a literal that found no context its default type.
  const Expr* settle(const Expr* value);
  const Expr* convert(const Expr* value, const Type* type);
  /// Also between an `enum class` and a number, and between vectors of one length.
  const Expr* cast(const Expr* value, const Type* type);
  /// A literal or an integer, as an operand of a float expression that has yet to take a type.
  const Expr* open_float(const Expr* value);
  /// A call of a math function on such operands, which waits for a type too.
  const Expr* open_call(std::string_view name, Operands arguments, const Location& where);
  const Expr* condition(const Expr* value) { return convert(value, type_of(ScalarType::boolean)); }
  /// The value in a narrow type's widened one, such that rounding it further is as good as rounding once.
  const Expr* widened_for(const Expr* value, const Type* narrow);
  const Expr* subscript(const Expr* value);
  const Expr* bit_cast(const Expr* value, const Type* type);
  const Expr* construct(const Type* type, Operands parts, const Location& where);

  const Expr* unary(Op op, const Expr* operand, const Location& where);
  const Expr* binary(Op op, const Expr* left, const Expr* right, const Location& where);
  /// The operation on each item of vectors that may be evaluated many times. A unary one ignores `right`.
  const Expr* item_by_item(Op op, const Expr* left, const Expr* right, const Location& where);
  const Expr* select(const Expr* test, const Expr* first, const Expr* second, const Location& where);
  const Expr* part(const Expr* aggregate, std::int64_t number, const Location& where);
  const Expr* item(const Expr* array, const Expr* index, const Location& where);

  /// What passing the value as the type costs when choosing an overload; nothing if it cannot be done.
  std::optional<int> conversion_cost(const Expr* value, const Type* type) const;

  /// The value of an integer constant, which `what` must be.
  std::int64_t constant_integer(const Expr* value, std::string_view what);

private:
  const Type* type_of(ScalarType scalar) const { return program_.types.of(scalar); }
  ScalarType default_type(const Expr* value) const;
  const Type* common_type(const Expr* a, const Expr* b) const;
  const Expr* settle_for(const Expr* flexible, const Type* context);
  const Expr* as_integer(const Expr* flexible, bool is_truncated);
  const Expr* compare_exactly(Op op, const Expr* left, const Expr* right, const Location& where);
  const Expr* narrow(const Expr* value, const Type* type);
  const Expr* vector_operation(Op op, const Expr* left, const Expr* right, const Location& where);
  const Expr* tile_cast(const Expr* value, const Type* type);
  const Expr* retype(const Expr* flexible, const Type* type);
  const Expr* operation(Op op, const Type* type, Operands operands, const Location& where);

  Program& program_;
  ScalarType default_float_;
  LibraryCall call_library_;
  std::size_t parts_ = 0;
};

/// Whether it is a number that leaves the choice of a float type to others.
inline bool is_open(const Expr* value) {
  return value->type->is_scalar() && (value->is_flexible || !value->type->is_floating());
}

inline bool is_vector(const Type* type) {
  return type->is_array() && type->element->is_scalar() && type->length <= max_vector_length;
}

/// What an error message calls an argument.
std::string describe(const Expr* value);

}  // namespace kernelry::dialect
