#include <deque>
#include <map>

#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

Dim3 to_dim3(nb::handle value, std::string_view what) {
  std::vector<std::int64_t> counts = to_integers(value, what);
  if (counts.empty() || counts.size() > 3) {
    throw Error(ErrorCode::invalid_argument,
                std::string(what) + " takes 1 to 3 numbers, not " + std::to_string(counts.size()));
  }
  counts.resize(3, 1);
  return {counts[0], counts[1], counts[2]};
}

/// A struct or an array is given as nested sequences, or as a dict in the order of its members.
void append_numbers(nb::handle given, std::vector<Scalar>& numbers, const std::string& what, int depth = 0) {
  const nb::object value = plain_number(given);
  if (PyComplex_Check(value.ptr())) {
    numbers.insert(numbers.end(), {PyComplex_RealAsDouble(value.ptr()), PyComplex_ImagAsDouble(value.ptr())});
  } else if (depth < max_rank && PyDict_Check(value.ptr())) {
    append_numbers(nb::borrow<nb::dict>(value).values(), numbers, what, depth);
  } else if (depth < max_rank && (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()))) {
    for (const nb::handle item : value) append_numbers(item, numbers, what, depth + 1);
  } else {
    numbers.push_back(to_scalar(value, what));
  }
}

/// A source, compiled for each device and dtype that it is called with; or a registered kernel.
class PythonKernel {
public:
  explicit PythonKernel(KernelSource source)
      : source_(std::move(source)), typed_by_(dtype_parameter(source_)) {}
  explicit PythonKernel(KernelId id) : id_(std::move(id)) {}

  void launch(const nb::args& values, const LaunchConfig& config, std::optional<Device> device,
              std::optional<DType> dtype) {
    std::deque<Tensor> tensors;
    std::deque<std::vector<Scalar>> lists;
    std::vector<KernelArgument> arguments;
    SharedCall call;
    for (const nb::handle value : values) {
      const std::string what = "argument " + std::to_string(arguments.size() + 1);
      if (value.is_none()) {
        arguments.emplace_back(tensors.emplace_back());
        continue;
      }
      if (nb::hasattr(value, "__dlpack__")) {
        const Tensor& tensor = tensors.emplace_back(to_tensor(value, what));
        call.may_write(tensor, value);
        if (!device) device = tensor.device();
        if (!dtype && typed_by_ == arguments.size()) dtype = tensor.dtype();
        arguments.emplace_back(tensor);
        continue;
      }
      append_numbers(value, lists.emplace_back(), what);
      arguments.push_back(lists.back().size() == 1 ? KernelArgument(lists.back()[0])
                                                   : KernelArgument(lists.back()));
    }
    if (id_ && dtype && dtype != id_->dtype) {
      throw Error(ErrorCode::invalid_argument,
                  to_string(*id_) + " is not a kernel for " + std::string(to_string(*dtype)));
    }
    const Kernel kernel = compiled(device ? *device : to_device(nb::none()), dtype.value_or(DType::f32));
    call.run([&] { kernel.launch(config, arguments); });
  }

  /// The call that makes it again.
  nb::tuple reduce() const {
    const nb::module_ core = nb::module_::import_("kernelry._core");
    if (id_) return nb::make_tuple(core.attr("get_kernel"), nb::make_tuple(to_string(*id_)));
    return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                          nb::make_tuple(core.attr("Kernel")), state());
  }

private:
  nb::tuple state() const {
    const Dim3 size = source_.workgroup_size;
    return nb::make_tuple(nb::bytes(source_.source.data(), source_.source.size()),
                          nb::make_tuple(size.x, size.y, size.z), source_.defines, source_.entry_point,
                          to_string(source_.language), source_.parameters, source_.shared_memory,
                          source_.headers, source_.options, source_.file_name);
  }

  Kernel compiled(Device device, DType dtype) {
    if (id_) return without_gil([&] { return get_kernel(*id_, device); });
    const std::tuple key(device.backend(), device.index(), dtype);
    if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
    return kernels_.emplace(key, without_gil([&] { return Kernel(source_, device, dtype); })).first->second;
  }

  const std::optional<KernelId> id_;
  const KernelSource source_;
  const std::optional<std::size_t> typed_by_;
  /// The GIL guards it.
  std::map<std::tuple<Backend, int, DType>, Kernel> kernels_;
};

void construct(PythonKernel* self, nb::handle text, nb::handle workgroup_size,
               const std::optional<nb::dict>& defines, const std::string& entry, std::string_view language,
               const std::string& parameters, std::size_t shared_memory,
               const std::optional<Defines>& headers, const std::vector<std::string>& options,
               const std::string& name) {
  KernelSource source{.language = parse_language(language),
                      .entry_point = entry,
                      .workgroup_size = to_dim3(workgroup_size, "workgroup_size"),
                      .shared_memory = shared_memory,
                      .parameters = parameters,
                      .options = options,
                      .headers = headers.value_or(Defines{}),
                      .file_name = name};
  if (nb::bytes bytes; nb::try_cast(text, bytes)) {
    source.source.assign(bytes.c_str(), bytes.size());
  } else if (!nb::try_cast(text, source.source)) {
    wrong_type("source", "a str or bytes", text);
  }
  for (const auto [key, given] : defines.value_or(nb::dict())) {
    const nb::object value = plain_number(given);
    source.defines[nb::str(key).c_str()] =
        PyBool_Check(value.ptr()) ? (value.is(Py_True) ? "1" : "0") : nb::str(value).c_str();
  }
  new (self) PythonKernel(std::move(source));
}

void restore(PythonKernel* self,
             const std::tuple<nb::object, nb::object, nb::dict, std::string, std::string, std::string,
                              std::size_t, Defines, std::vector<std::string>, std::string>& state) {
  std::apply([&](const auto&... arguments) { construct(self, arguments...); }, state);
}

void call(PythonKernel& kernel, const nb::args& arguments, nb::handle items, nb::handle groups,
          std::size_t shared_memory, nb::handle device, nb::handle dtype) {
  if (items.is_none() == groups.is_none()) throw nb::type_error("a launch takes either items= or groups=");
  const Dim3 count = items.is_none() ? to_dim3(groups, "groups") : to_dim3(items, "items");
  LaunchConfig config{Groups(count.x, count.y, count.z), shared_memory};
  if (groups.is_none()) config.size = Items(count.x, count.y, count.z);
  kernel.launch(arguments, config, device.is_none() ? std::nullopt : std::optional(to_device(device)),
                dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)));
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<PythonKernel>(
      module, "Kernel",
      "A portable or native source. It is compiled, or found in the cache, at its first call on a device.")
      .def("__init__", construct, "source"_a, "workgroup_size"_a = 256, "defines"_a = nb::none(),
           nb::kw_only(), "entry"_a = "", "language"_a = "portable", "parameters"_a = "",
           "shared_memory"_a = 0, "headers"_a = nb::none(), "options"_a = std::vector<std::string>(),
           "name"_a = "")
      .def("__reduce__", &PythonKernel::reduce)
      .def("__setstate__", restore)
      .def("__call__", call, "arguments"_a, "items"_a = nb::none(), "groups"_a = nb::none(),
           "shared_memory"_a = 0, "device"_a = nb::none(), "dtype"_a = nb::none(),
           "Queues the kernel on its first tensor's device. T is the dtype of the first buffer of T.");
  module.def(
      "get_kernel", [](std::string_view name) { return new PythonKernel(find_kernel(name)); }, "name"_a,
      "A registered kernel, by a name that `kernelry list` shows, such as 'mylib_saxpy_f32'.");
}

}  // namespace kernelry::python
