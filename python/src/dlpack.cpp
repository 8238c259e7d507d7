// Python's side of DLPack: capsules, and the protocol's streams.
#include <kernelry/dlpack.hpp>

#include "sharing.hpp"

namespace kernelry::python {
namespace {

template <class Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* capsule_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* used_capsule_name = is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

Device device_of(DLDevice place) {
  return place.device_type == kDLCPU ? Device::cpu() : without_gil([&] { return from_dlpack(place); });
}

bool will_be_copied(const DLManagedTensor& array) { return !is_aligned(array.dl_tensor); }
bool will_be_copied(const DLManagedTensorVersioned& array) {
  return array.version.major == DLPACK_MAJOR_VERSION && !is_aligned(array.dl_tensor);
}

template <class Managed>
Tensor consume(nb::handle capsule, Unaligned unaligned) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
  PyCapsule_SetName(capsule.ptr(), used_capsule_name<Managed>);
  // A producer's deleter may need the interpreter, so after its end the array is left alone.
  const std::shared_ptr<Managed> owner(managed, [](Managed* array) {
    if (array->deleter != nullptr && nb::is_alive()) with_gil([&] { array->deleter(array); });
  });
  SharedCall call;
  if (will_be_copied(*managed)) call.uses_memory_of(device_of(managed->dl_tensor.device));
  Tensor tensor;
  call.run([&] { tensor = from_dlpack(owner, unaligned); });
  return tensor;
}

template <class Managed>
nb::object in_capsule(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* self) {
    if (!PyCapsule_IsValid(self, capsule_name<Managed>)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, capsule_name<Managed>));
    unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  managed->deleter(managed);
  throw nb::python_error();
}

/// The tensor is on the CPU, CUDA or HIP. A `stream` is made to wait for it.
nb::object to_capsule(const Tensor& tensor, std::optional<std::uintptr_t> stream, bool versioned,
                      bool copied) {
  note_exchange(tensor.device());
  const auto waiting = stream ? std::optional(reinterpret_cast<void*>(*stream)) : std::nullopt;
  if (!versioned) return in_capsule(without_gil([&] { return to_legacy_dlpack(tensor, waiting); }));
  DLManagedTensorVersioned* managed = without_gil([&] { return to_dlpack(tensor, waiting); });
  if (copied) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return in_capsule(managed);
}

nb::object request_capsule(nb::handle producer) {
  // PyTorch exports such a view, as z.conj().imag, with the wrong sign.
  if (nb::hasattr(producer, "is_neg") && call_method(producer, "is_neg").is(Py_True)) {
    throw Error(
        ErrorCode::invalid_argument,
        "from_dlpack: the tensor has its negative bit set, which DLPack cannot say: use resolve_neg()");
  }
  const nb::object place = call_method(producer, "__dlpack_device__");
  const Device device = device_of({static_cast<DLDeviceType>(to_integer(place[0], "a device type")),
                                   static_cast<std::int32_t>(to_integer(place[1], "a device index"))});
  nb::dict options;
  nb::object owner = nb::borrow(producer);
  const char* request = "__dlpack__";
  if (!device.is_cpu()) {
    note_exchange(device);
    // This refuses a stream that is being captured, before the producer draws ours into its graph.
    SharedCall call;
    call.uses_memory_of(device);
    const void* stream = nullptr;
    call.run([&] { stream = device.queue().native_handle(); });
    // The protocol's name for the default stream is 1 on CUDA, and 0 on HIP.
    options["stream"] =
        std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream), device.backend() == Backend::cuda);
    options["array"] = producer;
    options["index"] = device.index();
    owner = nb::module_::import_("kernelry._libraries");
    request = "gpu_capsule";
  }
  try {
    options["max_version"] = nb::make_tuple(1, 1);
    return call_method(owner, request, **options);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  nb::del(options["max_version"]);
  return call_method(owner, request, **options);
}

Tensor import_array(nb::handle producer, Unaligned unaligned) {
  nb::object capsule = nb::borrow(producer);
  try {
    if (!PyCapsule_CheckExact(producer.ptr())) capsule = request_capsule(producer);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(ErrorCode::invalid_argument,
                std::string("from_dlpack: ") + nb::inst_name(producer).c_str() +
                    " did not share its memory: " + nb::str(error.value()).c_str());
  }
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensorVersioned>))
    return consume<DLManagedTensorVersioned>(capsule, unaligned);
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensor>))
    return consume<DLManagedTensor>(capsule, unaligned);
  wrong_type("from_dlpack: the array", "a DLPack capsule that has not been used", capsule);
}

}  // namespace

Tensor import_operand(nb::handle producer) { return import_array(producer, Unaligned::read_only_copy); }

void bind_dlpack(nb::module_& module) {
  module.def("to_capsule", to_capsule, "tensor"_a, "stream"_a.none(), "versioned"_a, "copied"_a);
  module.def(
      "from_dlpack",
      [](nb::handle array) {
        if (Tensor held = held_tensor(array)) return held;
        const bool is_foreign = PyCapsule_CheckExact(array.ptr()) ||
                                (!nb::isinstance<Tensor>(array) && nb::hasattr(array, "__dlpack__"));
        return is_foreign ? import_array(array, Unaligned::copy) : to_tensor(array, "from_dlpack: the array");
      },
      "array"_a, "A tensor that shares the memory of another library's array, on the CPU, CUDA or HIP.");
}

}  // namespace kernelry::python
