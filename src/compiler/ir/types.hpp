#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/signature.hpp"

namespace kernelry::dialect {

struct Type;

struct Member {
  std::string_view name;
  const Type* type;
};

/// Types are made once, by a TypeTable, and compared by address.
struct Type {
  enum class Kind : std::uint8_t { none, scalar, array, structure };

  /// The library's generic structs that the front end knows. views.kr has the same numbers.
  enum class Role : std::uint8_t { plain, view, tile, shared_tile, stage };

  Kind kind = Kind::none;
  std::string name;
  ScalarType scalar = ScalarType::i32;
  bool is_index = false;
  bool is_scoped_enum = false;
  /// Of a buffer of this type, if there can be one.
  std::optional<DType> dtype;
  /// An array's item, or what a narrow type widens to.
  const Type* element = nullptr;
  std::int64_t length = 0;
  std::vector<Member> members;
  /// How many numbers it holds.
  std::int64_t scalars = 1;
  int depth = 0;
  Role role = Role::plain;

  bool is_void() const { return kind == Kind::none; }
  bool is_scalar() const { return kind == Kind::scalar; }
  /// Such as f16 or u8: its values are those of `element` that it can store, and nothing computes in it.
  bool is_narrow() const { return is_scalar() && element != nullptr; }
  /// Whether it is a scalar that differs from the plain one that holds it.
  bool is_distinct() const { return is_narrow() || is_scoped_enum; }
  bool is_tile() const { return role == Role::tile; }
  bool is_array() const { return kind == Kind::array; }
  bool is_aggregate() const { return kind == Kind::array || kind == Kind::structure; }
  bool is_floating() const { return is_scalar() && kernelry::is_floating(scalar); }
  bool is_integer() const {
    return is_scalar() && !is_floating() && scalar != ScalarType::boolean && !is_scoped_enum;
  }
  bool is_complex() const { return dtype && kernelry::is_complex(*dtype); }
  bool is(ScalarType other) const { return is_scalar() && scalar == other; }
  const Type* widened() const { return is_narrow() ? element : this; }
  /// The bytes of a scalar in a buffer or a shared array.
  std::uint32_t size() const { return is_narrow() ? item_size(*dtype) : size_of(scalar); }

  /// An aggregate's items or members, alike.
  std::int64_t part_count() const { return is_array() ? length : std::ssize(members); }
  const Type* part(std::int64_t i) const { return is_array() ? element : members[i].type; }
  std::int64_t scalars_before(std::int64_t part) const;
};

inline std::string_view to_string(const Type* type) { return type->name; }

/// index_t and a plain enum are the same as the integers that they stand for.
inline bool same(const Type* a, const Type* b) {
  return a == b || (a->is_scalar() && b->is(a->scalar) && !a->is_distinct() && !b->is_distinct());
}

/// The scalar types that a type holds, in order.
std::vector<const Type*> scalars_of(const Type* type);

/// A type's place in memory, by C's rules.
struct Layout {
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  /// Of each of its scalars.
  std::vector<std::uint32_t> offsets;
};

/// On the host, index_t is always 8 bytes and bool is 1.
enum class Side { device, host };
Layout layout_of(const Type* type, Side side = Side::device);

class TypeTable {
public:
  explicit TypeTable(bool wide_index);

  const Type* none() const { return none_; }
  const Type* index() const { return index_; }
  const Type* of(ScalarType scalar) const { return &types_[static_cast<std::size_t>(scalar)]; }
  const Type* of(DType dtype) const;
  const Type* array(const Type* element, std::int64_t length);
  const Type* structure(std::string name, std::vector<Member> members, Type::Role role = Type::Role::plain);
  const Type* enumeration(std::string name, const Type* integer, bool is_scoped);

  const std::deque<Type>& all() const { return types_; }

private:
  Type* add(Type type) { return &types_.emplace_back(std::move(type)); }

  std::deque<Type> types_;
  std::map<std::pair<const Type*, std::int64_t>, const Type*> arrays_;
  const Type* none_;
  const Type* index_;
};

}  // namespace kernelry::dialect
