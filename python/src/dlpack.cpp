#include <memory>

#include <nanobind/stl/pair.h>

#include "dlpack_abi.hpp"
#include "sharing.hpp"

namespace kernelry::python {
namespace {

using namespace dlpack;

DType dtype_of(const Array& array) {
  for (const DTypeInfo& info : dtype_table) {
    if (info.dlpack_code == array.code && 8 * info.size == array.bits && array.lanes == 1) return info.dtype;
  }
  throw Error(ErrorCode::unsupported_dtype,
              "from_dlpack: no dtype has type code " + std::to_string(array.code) + " and " +
                  std::to_string(array.bits) + " bits: convert the array first");
}

Device device_of(std::int64_t type, std::int64_t index) {
  if (type == cpu || type == cuda_host || type == rocm_host) return Device::cpu();
  if (type == cuda || type == cuda_managed)
    return without_gil([&] { return Device::open("cuda:" + std::to_string(index)); });
  if (type == rocm) return without_gil([&] { return Device::open("hip:" + std::to_string(index)); });
  throw Error(ErrorCode::backend_not_supported,
              "from_dlpack: arrays are shared on the CPU, CUDA and HIP, and this one's device type is " +
                  std::to_string(type));
}

DeviceType type_of(Device device) {
  return device.is_cpu() ? cpu : device.backend() == Backend::hip ? rocm : cuda;
}

/// Elements that are not aligned to their size cannot be used where they are.
Tensor aligned_copy(const NativeMemory& memory, Shape shape, DType dtype, Device device,
                    WrapOptions options) {
  Tensor copy = Tensor::empty(shape, dtype, device);
  const auto item = static_cast<std::int64_t>(item_size(dtype));
  shape.push_back(item);
  if (options.strides) {
    for (std::int64_t& stride : *options.strides) stride *= item;
    options.strides->push_back(1);
  }
  wrap(native_memory(copy), shape, DType::u8, device)
      .copy_from(wrap(memory, shape, DType::u8, device, options));
  return copy;
}

Tensor as_read_only(const Tensor& packed) {
  NativeMemory memory = native_memory(packed);
  memory.read_only = true;
  return wrap(memory, packed.shape(), packed.dtype(), packed.device(), {.release = [packed] {}});
}

template <class Managed>
Tensor consume(nb::handle capsule, Unaligned unaligned) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  // A producer's deleter may need the interpreter, so after its end the array is left alone.
  std::shared_ptr<Managed> owner(managed, [](Managed* array) {
    if (array->deleter != nullptr && nb::is_alive()) with_gil([&] { array->deleter(array); });
  });
  bool read_only = false;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      throw Error(ErrorCode::invalid_argument,
                  "from_dlpack: the array is of DLPack " + std::to_string(managed->major) + ", not 1");
    }
    read_only = (managed->flags & read_only_flag) != 0;
  }
  const Array& array = managed->array;
  const auto list = [&](const std::int64_t* values) {
    return Shape(std::span(values, std::max(array.rank, 0)));
  };
  const NativeMemory memory{array.data, static_cast<std::int64_t>(array.byte_offset), read_only};
  const Shape shape = list(array.shape);
  const DType dtype = dtype_of(array);
  const Device device = device_of(array.device_type, array.device_index);
  const WrapOptions options{array.strides != nullptr ? std::optional(list(array.strides)) : std::nullopt,
                            [owner] {}};
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(array.data) + array.byte_offset) % item_size(dtype) == 0;
  if (is_aligned) return without_gil([&] { return wrap(memory, shape, dtype, device, options); });
  SharedCall call;
  call.uses_memory_of(device);
  Tensor copy;
  call.run([&] {
    copy = aligned_copy(memory, shape, dtype, device, options);
    if (unaligned == Unaligned::read_only_copy) copy = as_read_only(copy);
  });
  return copy;
}

template <class Managed>
nb::object produce(const Tensor& tensor, const NativeMemory& memory, std::uint64_t flags) {
  struct Export {
    Tensor tensor;
    Managed managed{};
  };
  auto held = std::make_unique<Export>(Export{tensor});
  Managed& managed = held->managed;
  managed.array = {.data = static_cast<std::byte*>(memory.handle) + memory.byte_offset,
                   .device_type = type_of(tensor.device()),
                   .device_index = tensor.device().index(),
                   .rank = tensor.rank(),
                   .code = dtype_info(tensor.dtype()).dlpack_code,
                   .bits = static_cast<std::uint8_t>(8 * item_size(tensor.dtype())),
                   .lanes = 1,
                   .shape = held->tensor.shape().begin(),
                   .strides = held->tensor.strides().begin()};
  if constexpr (std::is_same_v<Managed, Versioned>) managed.flags = flags;
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->context); };
  PyObject* capsule = PyCapsule_New(&managed, Managed::name, [](PyObject* self) {
    if (!PyCapsule_IsValid(self, Managed::name)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  managed.context = held.release();
  return nb::steal(capsule);
}

/// The tensor is on the CPU, CUDA or HIP. A `stream` is made to wait for it.
nb::object to_capsule(const Tensor& tensor, std::optional<std::uintptr_t> stream, bool versioned,
                      bool copied) {
  note_exchange(tensor.device());
  const NativeMemory memory = without_gil(
      [&] { return lend(tensor, stream ? std::optional(reinterpret_cast<void*>(*stream)) : std::nullopt); });
  if (!versioned) return produce<Legacy>(tensor, memory, 0);
  return produce<Versioned>(tensor, memory,
                            (memory.read_only ? read_only_flag : 0) | (copied ? copied_flag : 0));
}

nb::object request_capsule(nb::handle producer) {
  // PyTorch exports such a view, as z.conj().imag, with the wrong sign.
  if (nb::hasattr(producer, "is_neg") && call_method(producer, "is_neg").is(Py_True)) {
    throw Error(
        ErrorCode::invalid_argument,
        "from_dlpack: the tensor has its negative bit set, which DLPack cannot say: use resolve_neg()");
  }
  const nb::object place = call_method(producer, "__dlpack_device__");
  const Device device =
      device_of(to_integer(place[0], "a device type"), to_integer(place[1], "a device index"));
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
        std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream), type_of(device) == cuda);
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

}  // namespace

Tensor from_dlpack(nb::handle producer, Unaligned unaligned) {
  nb::object capsule = nb::borrow(producer);
  try {
    if (!PyCapsule_CheckExact(producer.ptr())) capsule = request_capsule(producer);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(ErrorCode::invalid_argument,
                std::string("from_dlpack: ") + nb::inst_name(producer).c_str() +
                    " did not share its memory: " + nb::str(error.value()).c_str());
  }
  if (PyCapsule_IsValid(capsule.ptr(), Versioned::name)) return consume<Versioned>(capsule, unaligned);
  if (PyCapsule_IsValid(capsule.ptr(), Legacy::name)) return consume<Legacy>(capsule, unaligned);
  wrong_type("from_dlpack: the array", "a DLPack capsule that has not been used", capsule);
}

void bind_dlpack(nb::module_& module) {
  module.def("to_capsule", to_capsule, "tensor"_a, "stream"_a.none(), "versioned"_a, "copied"_a);
  module.def(
      "from_dlpack",
      [](nb::handle array) {
        const bool is_foreign = PyCapsule_CheckExact(array.ptr()) ||
                                (!nb::isinstance<Tensor>(array) && nb::hasattr(array, "__dlpack__"));
        return is_foreign ? from_dlpack(array, Unaligned::copy) : to_tensor(array, "from_dlpack: the array");
      },
      "array"_a, "A tensor that shares the memory of another library's array, on the CPU, CUDA or HIP.");
}

}  // namespace kernelry::python
