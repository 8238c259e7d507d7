#include "bindings.hpp"

namespace kernelry::python {
namespace {

/// The package makes them, and they last as long as the process.
std::array<nb::handle, dtype_table.size()> objects;

}  // namespace

DType to_dtype(nb::handle value, std::string_view what) {
  for (const DType dtype : all_dtypes) {
    if (value.is(objects[static_cast<std::size_t>(dtype)])) return dtype;
  }
  // Python's own types mean what they do in NumPy.
  for (const auto& [type, dtype] : {std::pair(&PyBool_Type, DType::boolean),
                                    {&PyLong_Type, DType::i64},
                                    {&PyFloat_Type, DType::f64},
                                    {&PyComplex_Type, DType::c64}}) {
    if (value.ptr() == reinterpret_cast<PyObject*>(type)) return dtype;
  }
  // NumPy's scalar types are classes, and PyTorch's dtypes print as "torch.float32".
  const bool is_named = nb::isinstance<nb::str>(value) || nb::hasattr(value, "itemsize");
  if (!is_named) wrong_type(what, "a dtype, such as 'f32'", value);
  const nb::str text = unless_exiting([&] { return nb::str(nb::getattr(value, "__name__", value)); });
  std::string_view name = text.c_str();
  if (name.starts_with("torch.")) name.remove_prefix(6);
  if (name == "bool_") name = "bool";
  for (const DTypeInfo& info : dtype_table) {
    if (info.array_name == name) return info.dtype;
  }
  return parse_dtype(name);
}

nb::object to_object(DType dtype) { return nb::borrow(objects[static_cast<std::size_t>(dtype)]); }

void bind_dtypes(nb::module_& module) {
  module.def("dtype", [](nb::handle dtype) { return to_object(to_dtype(dtype)); });
  module.def("dtype_table", [] {
    nb::list rows;
    for (const DTypeInfo& info : dtype_table) {
      const std::string kind{static_cast<char>(info.kind)};
      rows.append(nb::make_tuple(info.name, kind, info.size, info.array_name, info.in_numpy));
    }
    return rows;
  });
  module.def("set_dtypes", [](const nb::list& dtypes) {
    for (std::size_t i = 0; i < objects.size(); ++i) objects[i] = nb::object(dtypes[i]).release();
  });
}

}  // namespace kernelry::python
