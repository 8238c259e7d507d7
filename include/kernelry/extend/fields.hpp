// How a field of an options struct is read as an Attribute, and set from one.
#pragma once

#include <optional>
#include <string>

#include <kernelry/operator.hpp>

namespace kernelry {

template <class T>
T value_as(const Scalar& number) {
  return std::visit([](auto value) { return static_cast<T>(value); }, number.value);
}

/// `make` is given a value that Operator::call has converted to the field's `type`.
template <class T>
struct FieldTraits;

template <class T, AttributeType attribute_type>
struct PlainField {
  static constexpr AttributeType type = attribute_type;
  static Attribute get(const T& field) { return field; }
  static T make(const Attribute& value) { return std::get<T>(value); }
};

template <>
struct FieldTraits<bool> : PlainField<bool, AttributeType::boolean> {};
template <>
struct FieldTraits<std::int64_t> : PlainField<std::int64_t, AttributeType::integer> {};
template <>
struct FieldTraits<std::string> : PlainField<std::string, AttributeType::choice> {};
template <>
struct FieldTraits<DType> : PlainField<DType, AttributeType::dtype> {};
template <>
struct FieldTraits<Device> : PlainField<Device, AttributeType::device> {};

template <>
struct FieldTraits<Integers> : PlainField<Integers, AttributeType::integers> {
  static Attribute get(const Integers& field) { return field.is_set() ? field : Attribute(); }
};

/// A number that stays exact, for operators that take integer tensors too.
template <>
struct FieldTraits<Scalar> {
  static constexpr AttributeType type = AttributeType::number;
  static Attribute get(const Scalar& field) {
    if (const auto* natural = std::get_if<std::uint64_t>(&field.value)) return Unsigned{*natural};
    const auto* whole = std::get_if<std::int64_t>(&field.value);
    return whole ? Attribute(*whole) : Attribute(std::get<double>(field.value));
  }
  static Scalar make(const Attribute& value) {
    if (const auto* large = std::get_if<Unsigned>(&value)) return large->value;
    const auto* whole = std::get_if<std::int64_t>(&value);
    return whole ? Scalar(*whole) : Scalar(std::get<double>(value));
  }
};

template <>
struct FieldTraits<double> : PlainField<double, AttributeType::number> {
  static double make(const Attribute& value) { return value_as<double>(FieldTraits<Scalar>::make(value)); }
};

template <class T>
struct FieldTraits<std::optional<T>> : FieldTraits<T> {
  static Attribute get(const std::optional<T>& field) {
    return field ? FieldTraits<T>::get(*field) : Attribute();
  }
};

template <class T>
struct FieldTraits<Varying<T>> : FieldTraits<T> {
  static constexpr bool varying = true;
  static Attribute get(const Varying<T>& field) {
    return field.tensor() ? Attribute(field.tensor()) : field.value();
  }
  static Varying<T> make(const Attribute& value) {
    const auto* tensor = std::get_if<Tensor>(&value);
    return tensor ? Varying<T>(*tensor) : FieldTraits<T>::make(value);
  }
};

template <class T>
struct FieldTraits<Required<T>> : FieldTraits<T> {
  static constexpr bool required = true;
  static Attribute get(const Required<T>& field) { return FieldTraits<T>::get(*field); }
};

}  // namespace kernelry
