// Values to bytes and back, in this machine's byte order: for cache keys and cache entries.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/format.hpp"
#include "core/signature.hpp"

namespace kernelry::serial {

/// Hands every member to `visit`. The bindings stop compiling when a struct gains one that is not listed.
template <class Struct, class Visit>
void members(Struct& value, Visit& visit) {
  using T = std::remove_const_t<Struct>;
  if constexpr (std::is_same_v<T, Dim3>) {
    visit(value.x, value.y, value.z);
  } else if constexpr (std::is_same_v<T, std::array<Signature::Offset, 3>>) {
    visit(value[0], value[1], value[2]);
  } else if constexpr (std::is_same_v<T, Field>) {
    auto& [type, is_index, offset, host_offset] = value;
    visit(type, is_index, offset, host_offset);
  } else if constexpr (std::is_same_v<T, Parameter>) {
    auto& [name, offset, size, alignment, fields, host_size, dtype, access, strided, is_optional,
           takes_any_dtype, address_alignment, dims, order] = value;
    visit(name, offset, size, alignment, fields, host_size, dtype, access, strided, is_optional,
          takes_any_dtype, address_alignment, dims, order);
  } else if constexpr (std::is_same_v<T, Signature>) {
    auto& [name, entry, parameters, workgroup, shared, f64, tiles, block, spilled, constants, status, tag,
           first, count] = value;
    visit(name, entry, parameters, workgroup, shared, f64, tiles, block, spilled, constants, status, tag,
          first, count);
  } else if constexpr (std::is_same_v<T, Target>) {
    auto& [language, subgroup, block, loop_limit, nvidia, ampere, atomic_add, f32, f64, bytes, halves, shared,
           unit] = value;
    visit(language, subgroup, block, loop_limit, nvidia, ampere, atomic_add, f32, f64, bytes, halves, shared,
          unit.kind);
    for (auto& shape : unit.shapes) visit(shape.m, shape.n, shape.k);
  } else {
    static_assert(std::is_same_v<T, KernelSource>);
    auto& [text, language, entry, workgroup, shared, cores, parameters, defines, options, headers, file,
           precompiled] = value;
    visit(text, language, entry, workgroup, shared, cores, parameters, defines, options, headers, file,
          precompiled);
  }
}

class Writer {
public:
  template <class... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }

  std::string bytes;

private:
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      write(std::uint64_t{value.size()});
      bytes += value;
    } else {
      members(value, *this);
    }
  }

  template <class T>
  void write(const std::optional<T>& value) {
    (*this)(value.has_value(), value.value_or(T()));
  }

  template <class T>
  void write(const std::vector<T>& values) {
    write(std::uint64_t{values.size()});
    for (const T& value : values) write(value);
  }

  void write(const std::map<std::string, std::string>& values) {
    write(std::uint64_t{values.size()});
    for (const auto& [key, value] : values) (*this)(key, value);
  }
};

/// Whether its enums are known and its places lie inside its block, as a launch trusts them to.
bool is_sound(const Signature& signature);

/// Throws bad_file where the bytes end too soon, or hold a signature that no kernel has.
class Reader {
public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

private:
  std::string_view take(std::uint64_t size) {
    if (size > bytes_.size()) fail(ErrorCode::bad_file, "it ends too soon");
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = take(1)[0] != 0;
    } else if constexpr (std::is_scalar_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = take(next<std::uint64_t>());
    } else {
      members(value, *this);
    }
  }

  void read(Signature& signature) {
    members(signature, *this);
    if (!is_sound(signature)) fail(ErrorCode::bad_file, "its signature is damaged");
  }

  template <class T>
  void read(std::optional<T>& value) {
    const bool is_present = next<bool>();
    value = next<T>();
    if (!is_present) value.reset();
  }

  template <class T>
  void read(std::vector<T>& values) {
    for (auto count = next<std::uint64_t>(); count > 0; --count) values.push_back(next<T>());
  }

  void read(std::map<std::string, std::string>& values) {
    for (auto count = next<std::uint64_t>(); count > 0; --count) read(values[next<std::string>()]);
  }

  std::string_view bytes_;
};

}  // namespace kernelry::serial
