// A kernel's `x[][]` is a strided buffer, and a value of the library's `view` that a launch fills.
#include "compiler/frontend/parser/parser.hpp"

#include <kernelry/shape.hpp>

namespace kernelry::dialect {

const Expr* Parser::view_parameter(const DeclaredParameter& parameter) {
  const Location& where = parameter.name.where;
  const std::int64_t rank = std::ssize(parameter.lengths);
  if (source_.language != Language::portable) reject(where, "only a portable kernel takes a view");
  if (rank > max_rank) reject(where, "a view has {} dims at most", max_rank);
  Memory* buffer = kernel_buffer(parameter);
  buffer->strided = true;
  if (const auto given = source_.defines.find(order_define(buffer->name)); given != source_.defines.end()) {
    const auto found = std::ranges::find(order_names, given->second);
    if (found == order_names.end()) reject(where, "{} must be one of {}", given->first, joined(order_names));
    buffer->order = static_cast<Order>(found - order_names.begin());
  }
  const auto number = [&](Bits bits) {
    return Symbol{.value = build_.constant(type_of(ScalarType::i32), bits, where)};
  };
  const Type* type = library_instance(
      "view", where,
      {{.value = refer_to(buffer, where)}, number(rank), number(static_cast<Bits>(buffer->order))});
  Variable* view = add_variable(parameter.name, type, false);
  buffer->view = view;
  program_.parameters.emplace_back(buffer);
  program_.parameters.emplace_back(view);
  return build_.reference(view, where);
}

const Expr* Parser::index_view(const Expr* view, const Expr* index, const Location& where) {
  index = build_.subscript(index);
  if (static_member(view->type, {.text = "RANK"})->bits > 1)
    return call_library("kr_subview", {view, index}, where);
  const Expr* memory = static_member(view->type, {.text = "DATA"});
  return element(memory, call_library("kr_view_offset", {view, index}, where),
                 memory->memory->element->widened(), where);
}

}  // namespace kernelry::dialect
