// What the package's Python needs of the device.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/jit/python/pybind_utils.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/headeronly/version.h>

#include "generator.hpp"
#include "memory.hpp"
#include "pointwise.hpp"

namespace kernelry::pytorch {
namespace {

/// The name that the package `kernelry` gives it.
constexpr const char* tensor_capsule = "kernelry::Tensor";

Tensor from_python(const py::handle& tensor) {
  return *py::capsule(tensor.attr("__kernelry_tensor__")()).get_pointer<Tensor>();
}

py::object capsule_of(const at::Tensor& tensor) {
  if (tensor.device().type() != device_type) return py::none();
  TORCH_CHECK(!tensor.is_conj() && !tensor.is_neg(),
              "the tensor has its conjugate or negative bit set: use resolve_conj() or resolve_neg()");
  return py::capsule(new Tensor(target(tensor)), tensor_capsule,
                     [](void* held) { delete static_cast<Tensor*>(held); });
}

void add_pointwise(const std::string& name, py::function planner) {
  implement_pointwise(name, [planner = planner.release()](std::span<const c10::IValue> arguments) {
    const py::gil_scoped_acquire gil;
    py::list values;
    for (const c10::IValue& argument : arguments) values.append(torch::jit::toPyObject(argument));
    return planner(values).cast<std::optional<PointwisePlan>>();
  });
}

py::object call_on_cpu(const std::string& name, const std::string& overload, const std::string& reason,
                       const py::args& args, const py::kwargs& kwargs) {
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str());
  const torch::jit::ToIValueAllowNumbersAsTensors allowed(true);
  Stack stack = torch::jit::createStackForSchema(op.schema(), args, kwargs, std::nullopt);
  {
    const py::gil_scoped_release released;
    run_on_cpu(op, stack, reason);
  }
  return torch::jit::createPyObjectForStack(std::move(stack));
}

void run_generated(const Generated& function, const std::vector<at::Tensor>& inputs,
                   const std::vector<at::Tensor>& outputs,
                   const std::vector<std::variant<std::int64_t, double>>& given_numbers, DimSet dims) {
  const py::gil_scoped_release released;
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size() + inputs.size());
  for (const at::Tensor& output : outputs) tensors.push_back(target(output));
  for (const at::Tensor& input : inputs) tensors.push_back(view(input));
  const std::vector<TensorRef> all(tensors.begin(), tensors.end());
  std::vector<Scalar> numbers;
  for (const auto& number : given_numbers)
    std::visit([&](auto value) { numbers.emplace_back(value); }, number);
  function.run({all.data() + outputs.size(), inputs.size()}, {all.data(), outputs.size()},
               {numbers.data(), numbers.size()}, dims);
}

std::variant<std::int64_t, at::Tensor> draw_offset(const std::optional<at::Generator>& generator,
                                                   c10::DeviceIndex index) {
  const Varying drawn = draw(generator, index);
  if (drawn.tensor()) return adopt(drawn.tensor());
  return drawn.value();
}

std::int64_t record_draws(const at::Tensor& first, const py::function& work) {
  const RecordedDraws draws(view(first));
  work();
  return draws.count();
}

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const Device& device : devices()) names.push_back(to_string(device));
  return names;
}

void translate(std::exception_ptr thrown) {
  try {
    translating_errors([&] { std::rethrow_exception(thrown); });
  } catch (const c10::Error&) {
    torch::translate_exception_to_python(std::current_exception());
  }
}

}  // namespace

PYBIND11_MODULE(_C, module) {
  py::register_local_exception_translator(translate);
  module.attr("torch_version") = TORCH_VERSION;
  module.def("device_names", device_names);
  module.def("follow_other_streams", follow_other_streams);
  module.def("default_generator", [](c10::DeviceIndex index) { return default_generator(resolved(index)); });
  module.def("take_offsets", take_offsets);
  module.def("draw", draw_offset);
  module.def("record_draws", record_draws);
  module.def("capsule_of", capsule_of);
  module.def("adopt", [](const py::handle& tensor) { return adopt(from_python(tensor)); });
  module.def("allocation_number", [](const at::Tensor& x) { return allocation_number(x.storage().data()); });
  module.def("add_pointwise", add_pointwise);
  module.def("call_on_cpu", torch::wrap_pybind_function(call_on_cpu));
  module.def("fallback_counts", fallback_counts);
  py::class_<Generated, std::shared_ptr<Generated>>(module, "Generated")
      .def(py::init<const std::string&, at::ScalarType, const std::map<std::string, std::string>&>())
      .def("__call__", run_generated, py::arg("inputs"), py::arg("outputs"), py::arg("numbers") = py::tuple(),
           py::arg("dims") = 0);
  py::enum_<PointwisePlan::Use>(module, "Use")
      .value("unread", PointwisePlan::Use::unread)
      .value("tensor", PointwisePlan::Use::tensor)
      .value("integer", PointwisePlan::Use::integer)
      .value("real", PointwisePlan::Use::real)
      .value("complex", PointwisePlan::Use::complex);
  py::class_<PointwisePlan>(module, "PointwisePlan")
      .def(py::init<std::shared_ptr<Generated>, at::ScalarType, std::vector<PointwisePlan::Use>>());
}

}  // namespace kernelry::pytorch
