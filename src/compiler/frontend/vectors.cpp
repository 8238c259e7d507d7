// The Builder's rules for vectors. The library takes the operands first, so that each is evaluated once.
#include "compiler/frontend/builder.hpp"

namespace kernelry::dialect {

const Expr* Builder::vector_operation(Op op, const Expr* left, const Expr* right, const Location& where) {
  const Type* vector = is_vector(left->type) ? left->type : right->type;
  for (const Expr* side : {left, right}) {
    const bool fits =
        side->type->is_scalar() || (is_vector(side->type) && side->type->length == vector->length);
    if (!fits || is_comparison(op))
      reject(where, "'{}' does not apply to {} and {}", op, describe(left), describe(right));
  }
  const auto typed = [&](const Expr* side) {
    return side->is_flexible ? convert(side, common_type(side, zero(vector->element, where))) : side;
  };
  return call_library_("kr_vector_operation",
                       {typed(left), typed(right), integer(static_cast<int>(op), where)}, where);
}

const Expr* Builder::item_by_item(Op op, const Expr* left, const Expr* right, const Location& where) {
  const Type* vector = is_vector(left->type) ? left->type : right->type;
  if (!is_vector(vector)) reject(where, "expected a vector, but found {}", describe(left));
  Operands items;
  for (std::int64_t i = 0; i < vector->length; ++i) {
    const auto item_of = [&](const Expr* side) {
      return is_vector(side->type) ? item(side, integer(i, where), where) : side;
    };
    items.push_back(is_unary(op) ? unary(op, item_of(left), where)
                                 : binary(op, item_of(left), item_of(right), where));
  }
  return construct(program_.types.array(items[0]->type, vector->length), items, where);
}

}  // namespace kernelry::dialect
