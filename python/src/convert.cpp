// Python's values as the library's.
#include "bindings.hpp"

namespace kernelry::python {

void wrong_type(std::string_view what, std::string_view expected, nb::handle found) {
  const std::string message =
      std::string(what) + " must be " + std::string(expected) + ", not " + nb::inst_name(found).c_str();
  throw nb::type_error(message.c_str());
}

nb::object plain_number(nb::handle value) {
  const bool is_numpys = !PyLong_Check(value.ptr()) && !PyFloat_Check(value.ptr()) &&
                         nb::hasattr(value, "__array_interface__") && !nb::hasattr(value, "__len__") &&
                         nb::hasattr(value, "item");
  return is_numpys ? call_method(value, "item") : nb::borrow(value);
}

Tensor held_tensor(nb::handle value) {
  if (!nb::hasattr(value, "__kernelry_tensor__")) return {};
  const nb::object capsule = call_method(value, "__kernelry_tensor__");
  if (capsule.is_none()) return {};
  if (!PyCapsule_IsValid(capsule.ptr(), tensor_capsule))
    wrong_type("__kernelry_tensor__()", "a tensor's capsule or None", capsule);
  return *static_cast<const Tensor*>(PyCapsule_GetPointer(capsule.ptr(), tensor_capsule));
}

Tensor to_tensor(nb::handle value, std::string_view what) {
  static const nb::handle tensor_type = nb::type<Tensor>();
  const bool is_ours = value.type().is(tensor_type) || nb::isinstance<Tensor>(value);
  if (is_ours && nb::inst_ready(value)) return *nb::inst_ptr<Tensor>(value);
  if (is_ours) wrong_type(what, "a tensor", value);
  if (Tensor held = held_tensor(value)) return held;
  if (!nb::hasattr(value, "__dlpack__")) wrong_type(what, "a tensor", value);
  return import_operand(value);
}

Device to_device(nb::handle value, std::string_view what) {
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  if (value.is_none()) return without_gil(Device::best);
  std::string name;
  if (!nb::try_cast(value, name)) wrong_type(what, "a Device or its name", value);
  return without_gil([&] { return Device::open(name); });
}

std::int64_t to_integer(nb::handle value, std::string_view what) {
  if (!PyIndex_Check(value.ptr())) wrong_type(what, "an integer", value);
  int overflow = 0;
  const std::int64_t result =
      unless_exiting([&] { return PyLong_AsLongLongAndOverflow(value.ptr(), &overflow); });
  if (result == -1 && PyErr_Occurred()) throw nb::python_error();
  if (overflow != 0)
    throw Error(ErrorCode::invalid_argument, std::string(what) + " does not fit 64 bits with a sign");
  return result;
}

Scalar to_scalar(nb::handle given, std::string_view what) {
  const nb::object value = plain_number(given);
  if (PyLong_Check(value.ptr()) || (PyIndex_Check(value.ptr()) && !nb::hasattr(value, "__len__"))) {
    const nb::int_ whole = unless_exiting([&] { return nb::int_(value); });
    if (std::int64_t number = 0; nb::try_cast(whole, number)) return number;
    if (std::uint64_t number = 0; nb::try_cast(whole, number)) return number;
  }
  const double number = unless_exiting([&] { return PyFloat_AsDouble(value.ptr()); });
  if (number == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    wrong_type(what, "a number that fits a float", value);
  }
  return number;
}

std::vector<std::int64_t> to_integers(nb::handle value, std::string_view what) {
  const bool is_plain = PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
  if (!is_plain &&
      (!PySequence_Check(value.ptr()) || nb::getattr(value, "ndim", nb::none()).equal(nb::int_(0))))
    return {to_integer(value, what)};
  std::vector<std::int64_t> values;
  for (const nb::handle item : unless_exiting([&] { return nb::tuple(value); }))
    values.push_back(to_integer(item, what));
  return values;
}

nb::tuple to_tuple(std::span<const std::int64_t> values) {
  nb::list items;
  for (const std::int64_t value : values) items.append(value);
  return nb::tuple(items);
}

}  // namespace kernelry::python
