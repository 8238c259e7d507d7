// Operators' attributes, to and from Python.
#include "bindings.hpp"

namespace kernelry::python {
namespace {

Attribute number_attribute(const Scalar& number) {
  if (const auto* whole = std::get_if<std::int64_t>(&number.value)) return *whole;
  if (const auto* large = std::get_if<std::uint64_t>(&number.value)) return Unsigned{*large};
  return std::get<double>(number.value);
}

Attribute integer_attribute(nb::handle value, std::string_view what) {
  std::uint64_t natural = 0;
  if (PyIndex_Check(value.ptr()) && nb::try_cast(value, natural)) return Unsigned{natural};
  if (PyLong_CheckExact(value.ptr()) && value > nb::int_(0))
    throw Error(ErrorCode::invalid_argument, std::string(what) + " does not fit 64 bits");
  return to_integer(value, what);
}

}  // namespace

Attribute to_attribute(const AttributeInfo& info, nb::handle value) {
  if (value.is_none()) return {};
  if (info.varying && nb::isinstance<Tensor>(value)) return to_tensor(value, info.name);
  switch (info.type) {
    case AttributeType::boolean: return to_integer(plain_number(value), info.name) != 0;
    case AttributeType::integer: return integer_attribute(value, info.name);
    case AttributeType::integers: return Integers(to_integers(value, info.name));
    case AttributeType::dtype: return to_dtype(value, info.name);
    case AttributeType::device: return to_device(value, info.name);
    case AttributeType::number: return number_attribute(to_scalar(value, info.name));
    default: break;
  }
  std::string choice;
  if (!nb::try_cast(value, choice)) wrong_type(info.name, "a str", value);
  return choice;
}

nb::object to_python(const Attribute& value) {
  return std::visit(
      []<class T>(const T& held) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Integers>) {
          return held.size() == 1 ? nb::cast(held[0]) : to_tuple(held);
        } else if constexpr (std::is_same_v<T, Unsigned>) {
          return nb::cast(held.value);
        } else if constexpr (std::is_same_v<T, DType>) {
          return nb::cast(to_string(held));
        } else {
          return nb::cast(held);
        }
      },
      value);
}

}  // namespace kernelry::python
