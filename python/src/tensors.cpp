// The Tensor class's core. Its operators, indexing and repr are in _tensor.py.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "bindings.hpp"

namespace kernelry::python {
namespace {

/// Takes `f(2, 3)` and `f((2, 3))` alike.
Shape to_shape(const nb::args& values, std::string_view what) {
  return Shape(to_integers(values.size() == 1 ? nb::handle(values[0]) : nb::handle(values), what));
}

template <Tensor (Tensor::*View)(const Shape&) const>
Tensor with_shape(const Tensor& tensor, const nb::args& values) {
  const Shape shape = to_shape(values, "a size or dim");
  return without_gil([&] { return (tensor.*View)(shape); });
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor", "A strided view of a device's memory.", nb::is_weak_referenceable())
      .def_prop_ro("shape", [](const Tensor& tensor) { return to_tuple(tensor.shape()); })
      .def_prop_ro(
          "strides", [](const Tensor& tensor) { return to_tuple(tensor.strides()); }, "In elements.")
      .def_prop_ro("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype()); })
      .def_prop_ro("itemsize", [](const Tensor& tensor) { return item_size(tensor.dtype()); })
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::numel)
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("contiguous", &Tensor::contiguous, WithoutGil(),
           "This tensor if it is packed, else a packed copy.")
      .def("reshape", with_shape<&Tensor::reshape>, "One size may be -1. Copies only where no view exists.")
      .def("permute", with_shape<&Tensor::permute>)
      .def("expand", with_shape<&Tensor::expand>, "Broadcasts, with strides of zero.")
      .def("slice", &Tensor::slice, "dim"_a, "start"_a, "stop"_a, "step"_a = 1)
      .def("select", &Tensor::select, "dim"_a, "index"_a)
      .def(
          "to",
          [](const Tensor& tensor, nb::handle name) {
            const Device device = to_device(name);
            return without_gil([&] { return tensor.to(device); });
          },
          "device"_a, "This tensor if it is on the device, else a packed copy there.")
      .def("copy_from", &Tensor::copy_from, "source"_a, WithoutGil());

  module.def(
      "empty",
      [](nb::handle sizes, nb::handle type, nb::handle name) {
        const Shape shape(to_integers(sizes, "shape"));
        const DType dtype = to_dtype(type);
        const Device device = to_device(name);
        return without_gil([&] { return Tensor::empty(shape, dtype, device); });
      },
      "shape"_a, "dtype"_a = "f32", "device"_a = nb::none(),
      "A packed, uninitialized tensor; by default on the best device.");
  module.def("dtype_name", [](nb::handle dtype) { return to_string(to_dtype(dtype)); });
  module.def("host_address",
             [](const Tensor& tensor) { return reinterpret_cast<std::uintptr_t>(tensor.host_data()); });
  module.def(
      "is_read_only", [](const Tensor& tensor) { return native_memory(tensor).read_only; }, WithoutGil());

  module.def("load_npy", load_npy, WithoutGil());
  module.def("save_npy", save_npy, WithoutGil());
  module.def("load_safetensors", nb::overload_cast<const std::filesystem::path&>(load_safetensors),
             WithoutGil());
  module.def("save_safetensors", save_safetensors, WithoutGil());
}

}  // namespace kernelry::python
