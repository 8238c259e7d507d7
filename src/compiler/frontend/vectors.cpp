// The Builder's rules for vectors and tiles. The library takes the operands first, so that each is evaluated
// once.
#include "compiler/frontend/builder.hpp"

namespace kernelry::dialect {

namespace {

const Type* item_of(const Type* type) { return type->is_scalar() ? type : item_of(type->part(0)); }

}  // namespace

const Expr* Builder::vector_operation(Op op, const Expr* left, const Expr* right, const Location& where) {
  const Type* whole = left->type->is_scalar() ? right->type : left->type;
  for (const Expr* side : {left, right}) {
    const bool is_alike = whole->is_tile() ? side->type->is_tile()
                                           : is_vector(side->type) && side->type->length == whole->length;
    if (!(side->type->is_scalar() || is_alike) || is_comparison(op))
      reject(where, "'{}' does not apply to {} and {}", op, describe(left), describe(right));
  }
  const auto typed = [&](const Expr* side) {
    return side->is_flexible ? convert(side, common_type(side, zero(item_of(whole), where))) : side;
  };
  return call_library_(whole->is_tile() ? "kr_tile_operation" : "kr_vector_operation",
                       {typed(left), typed(right), integer(static_cast<int>(op), where)}, where);
}

const Expr* Builder::tile_cast(const Expr* value, const Type* type) {
  if (value->type->is_scalar()) value = convert(value, item_of(type));
  return call_library_("kr_tile_cast", {value, zero(type, value->where)}, value->where);
}

const Expr* Builder::item_by_item(Op op, const Expr* left, const Expr* right, const Location& where) {
  const Type* vector = is_vector(left->type) ? left->type : right->type;
  if (!is_vector(vector)) reject(where, "expected a vector, but found {}", describe(left));
  Operands items;
  for (std::int64_t i = 0; i < vector->length; ++i) {
    const auto item_at = [&](const Expr* side) {
      return is_vector(side->type) ? item(side, integer(i, where), where) : side;
    };
    items.push_back(is_unary(op) ? unary(op, item_at(left), where)
                                 : binary(op, item_at(left), item_at(right), where));
  }
  return construct(program_.types.array(items[0]->type, vector->length), items, where);
}

}  // namespace kernelry::dialect
