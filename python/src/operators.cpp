// A Python function for each declared operator. They are plain built-ins, for the least cost per call.
#include <deque>
#include <memory_resource>

#include <nanobind/stl/filesystem.h>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

std::pmr::vector<Tensor> to_inputs(const OperatorInfo& info, std::span<PyObject* const> values,
                                   std::pmr::memory_resource& room) {
  const auto required = std::count_if(info.inputs.begin(), info.inputs.end(),
                                      [](const InputInfo& each) { return !each.optional; });
  if (values.size() > info.inputs.size() || std::ssize(values) < required) {
    throw nb::type_error(
        ("it takes tensors by position and attributes by keyword, as " + to_string(info)).c_str());
  }
  std::pmr::vector<Tensor> inputs(&room);
  inputs.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const InputInfo& input = info.inputs[i];
    const nb::handle value = values[i];
    if (!input.list) {
      inputs.push_back(input.optional && value.is_none() ? Tensor() : to_tensor(value, input.name));
      continue;
    }
    if (!PyList_Check(values[i]) && !PyTuple_Check(values[i]))
      wrong_type(input.name, "a list of tensors", value);
    for (const nb::handle item : value) inputs.push_back(to_tensor(item, input.name));
  }
  return inputs;
}

nb::object call(const Operator& op, std::span<PyObject* const> positional, nb::handle names) {
  const OperatorInfo& info = op.info();
  // A small call would feel three trips to the heap.
  std::array<std::byte, 4096> bytes;
  std::pmr::monotonic_buffer_resource room(bytes.data(), bytes.size());
  const std::pmr::vector<Tensor> inputs = to_inputs(info, positional, room);
  std::pmr::vector<Attribute> attributes(info.attributes.size(), &room);
  std::pmr::vector<Tensor> results(info.results.size(), &room);
  nb::handle out = nb::none();
  for (std::size_t i = 0; names && i < nb::len(names); ++i) {
    const auto name =
        nb::cast<std::string_view>(nb::handle(PyTuple_GetItem(names.ptr(), static_cast<Py_ssize_t>(i))));
    const nb::handle value = positional.data()[positional.size() + i];
    const auto found = std::find_if(info.attributes.begin(), info.attributes.end(),
                                    [&](const auto& each) { return each.name == name; });
    if (found != info.attributes.end()) {
      attributes[found - info.attributes.begin()] = to_attribute(*found, value);
    } else if (name == "out" && !info.in_place) {
      out = value;
    } else {
      throw nb::type_error(
          ("it has no keyword '" + std::string(name) + "': it is " + to_string(info)).c_str());
    }
  }

  const auto output = [&](std::size_t i) {
    return results.size() == 1 || out.is_none() ? nb::borrow(out) : nb::object(out[i]);
  };
  if (results.size() > 1 && !out.is_none() &&
      (!(PyTuple_Check(out.ptr()) || PyList_Check(out.ptr())) || nb::len(out) != results.size())) {
    wrong_type("out", "a tuple with a tensor or None for each result", out);
  }
  SharedCall shared;
  for (const Tensor& input : inputs) shared.uses(input);
  if (info.in_place) shared.may_write(inputs[0], positional[0]);
  for (const Attribute& attribute : attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute)) shared.uses(*tensor);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (output(i).is_none()) continue;
    results[i] = to_tensor(output(i), "out");
    shared.may_write(results[i], output(i));
  }
  shared.run([&] { op.call(inputs, attributes, results); });

  // The caller's own object comes back where it can.
  const auto result = [&](std::size_t i) {
    nb::object given = info.in_place ? nb::borrow(positional[0]) : output(i);
    return !given.is_none() && nb::isinstance<Tensor>(given) ? given : nb::cast(std::move(results[i]));
  };
  if (results.size() == 1) return result(0);
  nb::list all;
  for (std::size_t i = 0; i < results.size(); ++i) all.append(result(i));
  return nb::tuple(all);
}

/// A function's `self` is a module that holds only this, since pickle takes only a module's function by name.
const Operator*& operator_in(PyObject* module) {
  return *static_cast<const Operator**>(PyModule_GetState(module));
}

PyObject* enter(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* names) {
  const Operator& op = *operator_in(self);
  try {
    return call(op, std::span(values, count), names).release().ptr();
  } catch (const nb::builtin_exception& error) {
    PyErr_Format(PyExc_TypeError, "%s: %s", op.info().name.c_str(), error.what());
  } catch (const abi::__forced_unwind&) {
    park_thread();
  } catch (...) {
    raise_in_python();
  }
  return nullptr;
}

/// Its first line is in the form that `inspect.signature` reads.
std::string docstring(const std::string& name, const OperatorInfo& info) {
  std::string parameters;
  for (auto input = info.inputs.begin(); input != info.inputs.end(); ++input)
    parameters += input->name +
                  (std::ranges::all_of(input, info.inputs.end(), &InputInfo::optional) ? "=None, " : ", ");
  if (!info.inputs.empty()) parameters += "/, ";
  if (!info.attributes.empty() || !info.in_place) parameters += "*, ";
  for (const AttributeInfo& attribute : info.attributes) {
    parameters +=
        attribute.name +
        (attribute.required ? "" : std::string("=") + nb::repr(to_python(attribute.default_value)).c_str()) +
        ", ";
  }
  if (!info.in_place) parameters += "out=None, ";
  parameters.resize(parameters.size() - 2);
  std::string dtypes;
  for (const DType dtype : info.dtypes) dtypes.append(" ").append(to_string(dtype));
  // Python looks for the last part of a dotted name.
  return name.substr(name.rfind('.') + 1) + "(" + parameters + ")\n--\n\n" + info.help + "\n\n" +
         to_string(info) + "\nDtypes:" + dtypes;
}

/// Its __name__ is `name`, which lasts as long as the operator.
nb::object make_function(const std::string& name, const Operator& op) {
  struct Definition {
    std::string doc;
    PyMethodDef method;
  };
  // A function only points to its definition, and may outlive static destructors.
  static auto& definitions = *new std::deque<Definition>;
  Definition& definition = definitions.emplace_back(Definition{docstring(name, op.info())});
  definition.method = {name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                       METH_FASTCALL | METH_KEYWORDS, definition.doc.c_str()};
  static PyModuleDef holder{PyModuleDef_HEAD_INIT, "kernelry", nullptr, sizeof(void*)};
  const nb::object self = nb::steal(PyModule_Create(&holder));
  if (!self) throw nb::python_error();
  operator_in(self.ptr()) = &op;
  return nb::steal(PyCFunction_NewEx(&definition.method, self.ptr(), nb::str("kernelry").ptr()));
}

nb::object describe(const OperatorInfo& info) {
  const nb::handle dict(reinterpret_cast<PyObject*>(&PyDict_Type));
  nb::list inputs;
  nb::list attributes;
  nb::list dtypes;
  for (const InputInfo& each : info.inputs) {
    inputs.append(dict("name"_a = each.name, "kind"_a = input_kinds.at(static_cast<std::size_t>(each.kind)),
                       "optional"_a = each.optional, "list"_a = each.list, "in_place"_a = each.in_place));
  }
  for (const AttributeInfo& each : info.attributes) {
    attributes.append(dict("name"_a = each.name, "type"_a = to_string(each.type),
                           "required"_a = each.required, "default"_a = to_python(each.default_value),
                           "choices"_a = each.choices, "varying"_a = each.varying));
  }
  for (const DType dtype : info.dtypes) dtypes.append(to_string(dtype));
  return dict("name"_a = info.name, "aliases"_a = info.aliases, "family"_a = info.family,
              "help"_a = info.help, "inputs"_a = inputs, "attributes"_a = attributes,
              "results"_a = info.results, "dtypes"_a = dtypes, "in_place"_a = info.in_place);
}

}  // namespace

void bind_operators(nb::module_& module) {
  nb::dict functions;
  for (const Operator* op : list_operators()) {
    functions[op->info().name.c_str()] = make_function(op->info().name, *op);
    for (const std::string& alias : op->info().aliases) functions[alias.c_str()] = make_function(alias, *op);
  }
  module.attr("functions") = functions;
  module.def("make_function", [](std::string_view name) {
    const Operator& op = find_operator(name);
    return make_function(op.info().name, op);
  });
  module.def("load_plugin", load_plugin, WithoutGil());
  module.def(
      "operators",
      [] {
        nb::list all;
        for (const Operator* op : list_operators()) all.append(describe(op->info()));
        return all;
      },
      "Every operator's declaration, as a dict.");
}

}  // namespace kernelry::python
