// What the package's Python needs of the device.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/jit/python/pybind_utils.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/headeronly/version.h>

#include "batch.hpp"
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

using Numbers = std::vector<std::variant<std::int64_t, double>>;

std::vector<Scalar> scalars_of(const Numbers& given) {
  std::vector<Scalar> numbers;
  for (const auto& number : given) std::visit([&](auto value) { numbers.emplace_back(value); }, number);
  return numbers;
}

void run_generated(const Generated& function, const std::vector<at::Tensor>& inputs,
                   const std::vector<at::Tensor>& outputs, const Numbers& given_numbers, DimSet dims) {
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size() + inputs.size());
  for (const at::Tensor& output : outputs) tensors.push_back(target(output));
  for (const at::Tensor& input : inputs) tensors.push_back(view(input));
  const std::vector<TensorRef> all(tensors.begin(), tensors.end());
  const std::vector<Scalar> numbers = scalars_of(given_numbers);
  function.run({all.data() + outputs.size(), inputs.size()}, {all.data(), outputs.size()},
               {numbers.data(), numbers.size()}, dims);
}

/// The first few of each call's tensors are its outputs too.
void update_each(const Generated& function, const std::vector<std::vector<at::Tensor>>& calls,
                 std::size_t changed, const Numbers& given_numbers) {
  const std::vector<Scalar> numbers = scalars_of(given_numbers);
  Batch::gather([&] {
    for (const std::vector<at::Tensor>& tensors : calls) {
      c10::SmallVector<const at::Tensor*, 8> all;
      for (const at::Tensor& tensor : tensors) all.push_back(&tensor);
      if (!Batch::takes(function, all, {all.data(), changed}, {numbers.data(), numbers.size()}))
        run_generated(function, tensors,
                      {tensors.begin(), tensors.begin() + static_cast<std::ptrdiff_t>(changed)},
                      given_numbers, 0);
    }
  });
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

/// These three look at each of a graph's hundreds of tensors for every replay, which Python does too slowly.
py::list each_tensor(const py::list& values, const auto& describe) {
  py::list found;
  for (const py::handle value : values)
    found.append(THPVariable_Check(value.ptr()) ? py::cast(describe(THPVariable_Unpack(value.ptr())))
                                                : py::none());
  return found;
}

py::list places_of(const py::list& values) {
  return each_tensor(values, [](const at::Tensor& x) {
    return std::pair(allocation_number(x.storage().data()), x.storage_offset());
  });
}

py::list users_of(const py::list& values) {
  return each_tensor(values, [](const at::Tensor& x) { return x.storage().use_count(); });
}

/// The tensors' dtypes, sizes and strides as bytes, and then the other values.
py::tuple layouts_of(const py::list& values) {
  std::vector<std::int64_t> words;
  py::list others;
  for (const py::handle value : values) {
    if (THPVariable_Check(value.ptr())) {
      const at::Tensor& x = THPVariable_Unpack(value.ptr());
      words.insert(words.end(), {static_cast<std::int64_t>(x.scalar_type()), x.dim()});
      for (const at::IntArrayRef list : {x.sizes(), x.strides()})
        words.insert(words.end(), list.begin(), list.end());
    } else {
      others.append(value);
    }
  }
  return py::make_tuple(
      py::bytes(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])),
      py::tuple(others));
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
  module.def("is_hopper", [](c10::DeviceIndex index) { return is_hopper(device_at(index)); });
  module.def("follow_other_streams", follow_other_streams);
  module.def("default_generator", [](c10::DeviceIndex index) { return default_generator(resolved(index)); });
  module.def("take_offsets", take_offsets);
  module.def("draw", draw_offset);
  module.def("record_draws", record_draws);
  module.def("capsule_of", capsule_of);
  module.def("adopt", [](const py::handle& tensor) { return adopt(from_python(tensor)); });
  module.def("allocation_number", [](const at::Tensor& x) { return allocation_number(x.storage().data()); });
  module.def("places", places_of);
  module.def("users", users_of);
  module.def("layouts", layouts_of);
  module.def("add_pointwise", add_pointwise);
  module.def("add_foreach", implement_foreach);
  module.def("call_on_cpu", torch::wrap_pybind_function(call_on_cpu));
  module.def("fallback_counts", fallback_counts);
  py::class_<Generated, std::shared_ptr<Generated>>(module, "Generated")
      .def(py::init<const std::string&, at::ScalarType, const std::map<std::string, std::string>&>())
      .def("__call__", run_generated, py::arg("inputs"), py::arg("outputs"), py::arg("numbers") = py::tuple(),
           py::arg("dims") = 0, py::call_guard<py::gil_scoped_release>())
      .def("update_each", update_each, py::call_guard<py::gil_scoped_release>());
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
