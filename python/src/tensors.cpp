// The Tensor class's core. Its operators, indexing and repr are in _tensor.py.
#include <kernelry/extend/call.hpp>
#include <kernelry/extend/views.hpp>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

/// Takes `f(2, 3)` and `f((2, 3))` alike.
Shape to_shape(const nb::args& values, std::string_view what) {
  return Shape(to_integers(values.size() == 1 ? nb::handle(values[0]) : nb::handle(values), what));
}

/// For a method that may copy the tensor.
template <class Method>
Tensor derived(const Tensor& tensor, const Method& method) {
  SharedCall call;
  call.uses(tensor);
  Tensor result;
  call.run([&] { result = method(); });
  return result;
}

Tensor reshape(const Tensor& tensor, const nb::args& values) {
  const Shape shape = to_shape(values, "a size");
  return tensor.is_contiguous() ? tensor.reshape(shape)
                                : derived(tensor, [&] { return tensor.reshape(shape); });
}

/// A view of a complex tensor's real or imaginary parts.
Tensor part_view(const Tensor& tensor, bool imaginary) {
  Shape strides = tensor.strides();
  for (std::int64_t& stride : strides) stride *= 2;
  return reinterpret(tensor, part_of(tensor.dtype()), tensor.shape(), strides,
                     imaginary && tensor.numel() > 0);
}

void copy_from(nb::pointer_and_handle<Tensor> target, const Tensor& source) {
  SharedCall call;
  call.uses(source);
  call.may_write(*target.p, target.h);
  call.run([&] { target.p->copy_from(source); });
}

nb::tuple host_memory(const Tensor& tensor) {
  const bool is_read_only = without_gil([&] { return lend(tensor, {}).read_only; });
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.host_data()), is_read_only);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor", "A strided view of a device's memory.", nb::is_weak_referenceable())
      .def_prop_ro("shape", [](const Tensor& tensor) { return to_tuple(tensor.shape()); })
      .def_prop_ro(
          "strides", [](const Tensor& tensor) { return to_tuple(tensor.strides()); }, "In elements.")
      .def_prop_ro("dtype", [](const Tensor& tensor) { return to_object(tensor.dtype()); })
      .def_prop_ro("itemsize", [](const Tensor& tensor) { return item_size(tensor.dtype()); })
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::numel)
      .def("is_contiguous", &Tensor::is_contiguous)
      .def(
          "contiguous",
          [](const Tensor& tensor) {
            return tensor.is_contiguous() ? tensor : derived(tensor, [&] { return tensor.contiguous(); });
          },
          "This tensor if it is packed, else a packed copy.")
      .def("reshape", reshape, "One size may be -1. Copies only where no view exists.")
      .def("permute",
           [](const Tensor& tensor, const nb::args& dims) { return tensor.permute(to_shape(dims, "a dim")); })
      .def(
          "expand",
          [](const Tensor& tensor, const nb::args& sizes) {
            return tensor.expand(to_shape(sizes, "a size"));
          },
          "Broadcasts, with strides of zero.")
      .def(
          "slice",
          [](const Tensor& tensor, int dim, nb::handle start, nb::handle stop, nb::handle step) {
            return tensor.slice(dim, to_integer(start, "start"), to_integer(stop, "stop"),
                                to_integer(step, "step"));
          },
          "dim"_a, "start"_a, "stop"_a, "step"_a = 1)
      .def(
          "select",
          [](const Tensor& tensor, int dim, nb::handle index) {
            return tensor.select(dim, to_integer(index, "index"));
          },
          "dim"_a, "index"_a)
      .def(
          "to",
          [](const Tensor& tensor, nb::handle name) {
            const Device device = to_device(name);
            return device == tensor.device() ? tensor : derived(tensor, [&] { return tensor.to(device); });
          },
          "device"_a, "This tensor if it is on the device, else a packed copy there.")
      .def("__kernelry_tensor__",
           [](const Tensor& tensor) {
             return nb::capsule(new Tensor(tensor), tensor_capsule,
                                [](void* held) noexcept { delete static_cast<Tensor*>(held); });
           })
      .def("copy_from", copy_from, "source"_a);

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
  module.def("promoted", [](nb::handle a, nb::handle b) {
    const std::optional<DType> both = promoted(to_dtype(a), to_dtype(b));
    return both ? nb::object(to_object(*both)) : nb::none();
  });
  module.def("part_view", part_view);
  module.def("may_overlap", may_overlap);
  module.def(
      "report_fallback",
      [](const std::string& operation, Device device, const std::string& reason) {
        report_fallback(operation, device, reason);
      },
      WithoutGil());
  module.def("host_memory", host_memory);
  module.def(
      "is_read_only", [](const Tensor& tensor) { return native_memory(tensor).read_only; }, WithoutGil());
}

}  // namespace kernelry::python
