#include <kernelry/dlpack.hpp>
#include <kernelry/interop.hpp>

#include "core/format.hpp"

namespace kernelry {
namespace {

DType dtype_from_dlpack(DLDataType type) {
  for (const DTypeInfo& info : dtype_table) {
    if (info.dlpack_code == type.code && 8 * info.size == type.bits && type.lanes == 1) return info.dtype;
  }
  fail(ErrorCode::unsupported_dtype,
       "from_dlpack: no dtype has type code {} and {} bits: convert the array first", type.code,
       type.bits * type.lanes);
}

/// Byte by byte, since the elements cannot be read where they are.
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

Tensor as_read_only(const Tensor& contiguous) {
  NativeMemory memory = native_memory(contiguous);
  memory.read_only = true;
  return wrap(memory, contiguous.shape(), contiguous.dtype(), contiguous.device(),
              {.release = [contiguous] {}});
}

Tensor import_array(const DLTensor& array, bool read_only, const std::shared_ptr<void>& owner,
                    Unaligned unaligned) {
  if (array.ndim < 0 || (array.ndim > 0 && !array.shape))
    fail(ErrorCode::invalid_argument, "from_dlpack: the array has {} dims, and no shape for them",
         array.ndim);
  const auto list = [&](const std::int64_t* values) { return Shape(std::span(values, array.ndim)); };
  const NativeMemory memory{array.data, static_cast<std::int64_t>(array.byte_offset), read_only};
  const DType dtype = dtype_from_dlpack(array.dtype);
  const Device device = from_dlpack(array.device);
  const WrapOptions options{array.strides ? std::optional(list(array.strides)) : std::nullopt, [owner] {}};
  if (is_aligned(array)) return wrap(memory, list(array.shape), dtype, device, options);
  const Tensor copy = aligned_copy(memory, list(array.shape), dtype, device, options);
  return unaligned == Unaligned::read_only_copy ? as_read_only(copy) : copy;
}

template <class Managed>
Managed* export_array(const Tensor& tensor, const NativeMemory& memory, Managed fields) {
  struct Export {
    Tensor tensor;
    Shape shape;
    Shape strides;
    Managed managed;
  };
  const DLDevice device = to_dlpack(tensor.device());
  auto* held = new Export{tensor, tensor.shape(), tensor.strides(), fields};
  held->managed.dl_tensor = {.data = static_cast<std::byte*>(memory.handle) + memory.byte_offset,
                             .device = device,
                             .ndim = tensor.rank(),
                             .dtype = {dtype_info(tensor.dtype()).dlpack_code,
                                       static_cast<std::uint8_t>(8 * item_size(tensor.dtype())), 1},
                             .shape = held->shape.begin(),
                             .strides = held->strides.begin()};
  held->managed.manager_ctx = held;
  held->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &held->managed;
}

}  // namespace

DLDevice to_dlpack(Device device) {
  switch (device.backend()) {
    case Backend::cpu: return {kDLCPU, 0};
    case Backend::cuda: return {kDLCUDA, device.index()};
    case Backend::hip: return {kDLROCM, device.index()};
    default:
      fail(ErrorCode::backend_not_supported,
           "to_dlpack: tensors are shared on the CPU, CUDA and HIP, and not on {}", device);
  }
}

Device from_dlpack(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost: return Device::cpu();
    case kDLCUDA:
    case kDLCUDAManaged: return Device::open(formatted("cuda:{}", device.device_id));
    case kDLROCM: return Device::open(formatted("hip:{}", device.device_id));
    default:
      fail(ErrorCode::backend_not_supported,
           "from_dlpack: arrays are shared on the CPU, CUDA and HIP, and this one's device type is {}",
           static_cast<int>(device.device_type));
  }
}

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, std::optional<void*> stream) {
  const NativeMemory memory = lend(tensor, stream);
  // 1.1 brought the 8-bit floats.
  return export_array<DLManagedTensorVersioned>(
      tensor, memory, {.version = {1, 1}, .flags = memory.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0});
}

DLManagedTensor* to_legacy_dlpack(const Tensor& tensor, std::optional<void*> stream) {
  const NativeMemory memory = lend(tensor, stream);
  if (memory.read_only)
    fail(ErrorCode::invalid_argument, "to_legacy_dlpack: the tensor is read-only, which needs DLPack 1.0");
  return export_array<DLManagedTensor>(tensor, memory, {});
}

bool is_aligned(const DLTensor& array) {
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(array.data) + array.byte_offset;
  return first % item_size(dtype_from_dlpack(array.dtype)) == 0;
}

Tensor from_dlpack(const std::shared_ptr<DLManagedTensorVersioned>& array, Unaligned unaligned) {
  if (!array) fail(ErrorCode::invalid_argument, "from_dlpack: the array is null");
  if (array->version.major != 1)
    fail(ErrorCode::invalid_argument, "from_dlpack: the array is of DLPack {}, not 1", array->version.major);
  return import_array(array->dl_tensor, (array->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0, array,
                      unaligned);
}

Tensor from_dlpack(const std::shared_ptr<DLManagedTensor>& array, Unaligned unaligned) {
  if (!array) fail(ErrorCode::invalid_argument, "from_dlpack: the array is null");
  return import_array(array->dl_tensor, false, array, unaligned);
}

}  // namespace kernelry
