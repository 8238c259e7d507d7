#include <kernelry/interop.hpp>

#include "capi/handles.hpp"

using namespace kernelry;
using namespace kernelry::capi;

namespace {

Shape shape_from(std::int32_t rank, const std::int64_t* values, std::string_view name = "shape") {
  if (rank < 0 || rank > max_rank) refuse("rank is {}, and must be from 0 to {}", rank, max_rank);
  return Shape(array_of(values, rank, name));
}

}  // namespace

kr_status kr_tensor_empty(const kr_queue* queue, kr_dtype dtype, int32_t rank, const int64_t* shape,
                          kr_tensor** tensor) {
  return give_handle(tensor, [&] {
    const OnQueue on(queue);
    return Tensor::empty(shape_from(rank, shape), dtype_from(dtype), on.device());
  });
}

kr_status kr_tensor_from_host(const kr_queue* queue, const void* values, kr_dtype dtype, int32_t rank,
                              const int64_t* shape, kr_tensor** tensor) {
  return give_handle(tensor, [&] {
    const OnQueue on(queue);
    return Tensor::from_host(values, shape_from(rank, shape), dtype_from(dtype), on.device());
  });
}

kr_status kr_tensor_wrap(const kr_device* device, const kr_memory* memory, kr_dtype dtype, int32_t rank,
                         const int64_t* shape, const int64_t* strides, kr_tensor** tensor) {
  return give_handle(tensor, [&] {
    const kr_memory given = read_struct(memory, "memory");
    WrapOptions options;
    if (strides) options.strides = shape_from(rank, strides);
    if (given.release) options.release = [given] { given.release(given.release_context); };
    return wrap({given.handle, given.byte_offset, given.read_only != 0}, shape_from(rank, shape),
                dtype_from(dtype), object_of(device, "device"), options);
  });
}

kr_status kr_tensor_get_info(const kr_tensor* tensor, kr_tensor_info* info) {
  return give_struct(info, "info", [&] {
    const Tensor& object = object_of(tensor, "tensor");
    kr_tensor_info result{.device = handle_of(object.device()),
                          .dtype = static_cast<kr_dtype>(object.dtype()),
                          .rank = object.rank()};
    std::copy(object.shape().begin(), object.shape().end(), result.shape);
    std::copy(object.strides().begin(), object.strides().end(), result.strides);
    return result;
  });
}

kr_status kr_tensor_memory(const kr_queue* queue, const kr_tensor* tensor, kr_memory* memory) {
  return give_struct(memory, "memory", [&] {
    const OnQueue on(queue);
    const NativeMemory place = native_memory(on.local(tensor, "tensor"));
    return kr_memory{.handle = place.handle, .byte_offset = place.byte_offset, .read_only = place.read_only};
  });
}

kr_status kr_tensor_to_host(const kr_queue* queue, const kr_tensor* tensor, void* values, size_t capacity) {
  return guarded([&] {
    const OnQueue on(queue);
    const Tensor& object = on.local(tensor, "tensor");
    const std::size_t size = object.numel() * item_size(object.dtype());
    if (capacity < size) refuse("capacity is {} bytes, and the tensor has {}", capacity, size);
    object.to_host(values);
  });
}

kr_status kr_tensor_copy(const kr_queue* queue, const kr_tensor* destination, const kr_tensor* source) {
  return guarded([&] {
    const OnQueue on(queue);
    const Tensor& to = object_of(destination, "destination");
    const Tensor& from = object_of(source, "source");
    if (from.device() != on.device()) on.check(to.device(), "destination");
    to.copy_from(from);
  });
}

kr_status kr_tensor_reshape(const kr_queue* queue, const kr_tensor* tensor, int32_t rank,
                            const int64_t* shape, kr_tensor** result) {
  return give_handle(result, [&] {
    const OnQueue on(queue);
    return on.local(tensor, "tensor").reshape(shape_from(rank, shape));
  });
}

kr_status kr_tensor_permute(const kr_tensor* tensor, int32_t rank, const int64_t* dims, kr_tensor** view) {
  return give_handle(view,
                     [&] { return object_of(tensor, "tensor").permute(shape_from(rank, dims, "dims")); });
}

kr_status kr_tensor_expand(const kr_tensor* tensor, int32_t rank, const int64_t* shape, kr_tensor** view) {
  return give_handle(view, [&] { return object_of(tensor, "tensor").expand(shape_from(rank, shape)); });
}

kr_status kr_tensor_slice(const kr_tensor* tensor, int32_t dim, int64_t start, int64_t stop, int64_t step,
                          kr_tensor** view) {
  return give_handle(view, [&] { return object_of(tensor, "tensor").slice(dim, start, stop, step); });
}

kr_status kr_tensor_select(const kr_tensor* tensor, int32_t dim, int64_t index, kr_tensor** view) {
  return give_handle(view, [&] { return object_of(tensor, "tensor").select(dim, index); });
}

void kr_tensor_retain(kr_tensor* tensor) { retain(tensor); }
void kr_tensor_release(kr_tensor* tensor) { release(tensor); }
