#include "compiler/ir/types.hpp"

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>

#include "core/format.hpp"

namespace kernelry::dialect {

std::int64_t Type::scalars_before(std::int64_t part) const {
  if (is_array()) return part * element->scalars;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < part; ++i) count += members[i].type->scalars;
  return count;
}

std::vector<const Type*> scalars_of(const Type* type) {
  if (type->is_scalar()) return {type};
  std::vector<const Type*> scalars;
  for (std::int64_t i = 0; i < type->part_count(); ++i) {
    const auto inner = scalars_of(type->part(i));
    scalars.insert(scalars.end(), inner.begin(), inner.end());
  }
  return scalars;
}

Layout layout_of(const Type* type, Side side) {
  if (type->is_scalar()) {
    std::uint32_t size = size_of(type->scalar);
    if (side == Side::host && type->is_index) size = sizeof(std::int64_t);
    if (side == Side::host && type->is(ScalarType::boolean)) size = sizeof(bool);
    return {size, size, {0}};
  }
  Layout layout;
  for (std::int64_t i = 0; i < type->part_count(); ++i) {
    const Layout part = layout_of(type->part(i), side);
    const std::uint32_t start = round_up(layout.size, part.alignment);
    for (const std::uint32_t offset : part.offsets) layout.offsets.push_back(start + offset);
    layout.size = start + part.size;
    layout.alignment = std::max(layout.alignment, part.alignment);
  }
  layout.size = round_up(layout.size, layout.alignment);
  return layout;
}

TypeTable::TypeTable(bool wide_index) {
  // In ScalarType's order.
  for (const DType dtype :
       {DType::boolean, DType::i32, DType::u32, DType::i64, DType::u64, DType::f32, DType::f64}) {
    const auto scalar = static_cast<ScalarType>(types_.size());
    add({.kind = Type::Kind::scalar,
         .name = std::string(to_string(scalar)),
         .scalar = scalar,
         .dtype = dtype});
  }
  for (const DTypeInfo& info : dtype_table) {
    if (info.widened == info.dtype) continue;
    add({.kind = Type::Kind::scalar,
         .name = std::string(info.name),
         .scalar = of(info.widened)->scalar,
         .dtype = info.dtype,
         .element = of(info.widened)});
  }
  for (const DType dtype : {DType::c32, DType::c64}) {
    const Type* part = of(dtype == DType::c32 ? ScalarType::f32 : ScalarType::f64);
    structure(std::string(to_string(dtype)), {{"re", part}, {"im", part}});
    types_.back().dtype = dtype;
  }
  none_ = add({.name = "void", .scalars = 0});
  index_ = add({.kind = Type::Kind::scalar,
                .name = "index_t",
                .scalar = wide_index ? ScalarType::i64 : ScalarType::i32,
                .is_index = true});
}

const Type* TypeTable::of(DType dtype) const {
  const auto found =
      std::find_if(types_.begin(), types_.end(), [&](const Type& type) { return type.dtype == dtype; });
  if (found == types_.end())
    fail(ErrorCode::unsupported_dtype, "{} is no dtype's number", static_cast<int>(dtype));
  return &*found;
}

const Type* TypeTable::array(const Type* element, std::int64_t length) {
  const Type*& type = arrays_[{element, length}];
  if (type == nullptr) {
    std::string name = element->name;
    name.insert(std::min(name.find('['), name.size()), formatted("[{}]", length));
    type = add({.kind = Type::Kind::array,
                .name = name,
                .element = element,
                .length = length,
                .scalars = element->scalars * length,
                .depth = element->depth + 1});
  }
  return type;
}

const Type* TypeTable::structure(std::string name, std::vector<Member> members, Type::Role role) {
  Type* type = add(
      {.kind = Type::Kind::structure, .name = std::move(name), .members = std::move(members), .role = role});
  type->scalars = type->scalars_before(type->part_count());
  for (const Member& member : type->members) type->depth = std::max(type->depth, member.type->depth + 1);
  return type;
}

const Type* TypeTable::enumeration(std::string name, const Type* integer, bool is_scoped) {
  return add({.kind = Type::Kind::scalar,
              .name = std::move(name),
              .scalar = integer->scalar,
              .is_scoped_enum = is_scoped});
}

}  // namespace kernelry::dialect
