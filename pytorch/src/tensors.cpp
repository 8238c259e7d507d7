// Making, viewing, resizing and copying tensors.
#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <torch/library.h>

#include <numeric>

#include "generated.hpp"
#include "memory.hpp"
#include "operators.hpp"
#include "pinned.hpp"

namespace kernelry::pytorch {
namespace {

using std::optional;

constexpr c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);

c10::Device checked_place(optional<at::Device> device, optional<bool> pins) {
  TORCH_CHECK(!pins.value_or(false), "Only dense CPU tensors can be pinned");
  return device.value_or(device_type);
}

at::Tensor empty(at::IntArrayRef sizes, optional<at::ScalarType> type, optional<at::Layout>,
                 optional<at::Device> device, optional<bool> pins, optional<at::MemoryFormat> format) {
  const c10::DeviceGuard guard(checked_place(device, pins));
  return at::detail::empty_generic(sizes, &device_allocator(), keys, c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, optional<at::ScalarType> type,
                         optional<at::Layout>, optional<at::Device> device, optional<bool> pins) {
  const c10::DeviceGuard guard(checked_place(device, pins));
  return at::detail::empty_strided_generic(sizes, strides, &device_allocator(), keys,
                                           c10::dtype_or_default(type));
}

void grow_storage(const at::Tensor& x, at::IntArrayRef sizes, at::IntArrayRef strides, std::int64_t offset) {
  const std::size_t needed = at::detail::computeStorageNbytes(sizes, strides, x.itemsize(), offset);
  if (needed > x.storage().nbytes()) resize_storage(x.storage(), needed);
}

at::Tensor resize(const at::Tensor& x, at::IntArrayRef sizes, optional<at::MemoryFormat> format) {
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format Preserve");
  if (x.sizes() != sizes) {
    at::detail::check_size_nonnegative(sizes);
    grow_storage(x, sizes, c10::contiguous_strides(sizes), x.storage_offset());
    x.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  }
  if (format) x.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return x;
}

at::Tensor set_storage(at::Tensor x, const at::Storage& storage, std::int64_t offset, at::IntArrayRef sizes,
                       at::IntArrayRef given_strides) {
  const at::DimVector contiguous = c10::contiguous_strides(sizes);
  const at::IntArrayRef strides = given_strides.empty() ? contiguous : given_strides;
  at::native::checkSetStorage(x, storage, offset, sizes, strides);
  grow_storage(x, sizes, strides, offset);
  x.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  return x;
}

/// A dtype of the same size, since a plain copy needs no more.
DType moved_as(const at::Tensor& x) {
  if (has_dtype(x.scalar_type())) return to_dtype(x.scalar_type());
  return std::ranges::find(dtype_table, x.itemsize(), &DTypeInfo::size)->dtype;
}

Tensor bits_of(const at::Tensor& x) {
  if (!x.is_cpu()) return stored(x, moved_as(x));
  return wrap({const_cast<void*>(x.const_data_ptr())}, to_shape(x.sizes()), moved_as(x), Device::cpu(),
              {to_shape(x.strides()), [kept = x.storage()] {}});
}

/// The two have one shape and dtype. In the target's dim order, a transfer between dense tensors is one
/// piece.
void transfer(const at::Tensor& to, const at::Tensor& from) {
  Shape order = to_shape(to.sizes());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t dim) { return -to.stride(dim); });
  const Tensor target = bits_of(to).permute(order);
  const Tensor source = bits_of(from).permute(order);
  if (to.is_cpu()) {
    write_contiguous(target, [&](const Tensor& packed) { source.to_host(packed.host_data()); });
  } else if (overlaps_itself(target)) {
    // PyTorch lets any of an element's values win, where the library's copy refuses.
    static const Elementwise& assign =
        *new Elementwise({.name = "assign", .dtypes = any_dtype, .inputs = "x", .body = "y = x"});
    Call call = engine_call(engine_operator("assign"), target.dtype(), target.device());
    assign.run(call, {source.to(target.device())}, {target});
  } else {
    target.copy_from(source);
  }
}

void convert(const at::Tensor& to, const at::Tensor& from) {
  if (from.is_complex() && !to.is_complex() && to.scalar_type() != at::kBool) {
    to.copy_(at::real(from));
  } else if (from.is_floating_point() && to.scalar_type() == at::kByte) {
    // PyTorch wraps a negative number, where a cast would saturate.
    to.copy_(from.to(at::kLong));
  } else if (has_dtype(to.scalar_type()) && has_dtype(from.scalar_type())) {
    const Tensor out = target(to);
    // Newer releases of PyTorch saturate here.
    const bool saturates =
        out.dtype() == DType::f8e4m3 && from.itemsize() > 1 && !std::isnan(c10::Float8_e4m3fn(1e3F));
    cast(view(saturates ? from.clamp(-448, 448) : from), {.dtype = out.dtype(), .out = out});
  } else {
    to.copy_(from.cpu().to(to.scalar_type()));
  }
}

/// On one of PyTorch's own accelerators, which only the host can reach.
bool is_elsewhere(const at::Tensor& x) { return !x.is_cpu() && x.device().type() != device_type; }

/// PyTorch has broadcast nothing, and applied no lazy conjugation or negation.
at::Tensor copy_from(const at::Tensor& source, const at::Tensor& to, bool non_blocking = false) {
  const at::Tensor from = source.sizes() == to.sizes() ? source : source.expand(to.sizes());
  if (to.numel() == 0) return to;
  at::assert_no_internal_overlap(to);
  at::assert_no_partial_overlap(to, source);
  to.mutable_data_ptr();
  if (non_blocking && copy_later(to, from)) return to;
  finish_copies(to, from);
  if (is_elsewhere(to) || is_elsewhere(from)) {
    to.copy_(source.cpu());
  } else if (to.is_conj() || to.is_neg()) {
    copy_from(to.is_conj() ? from.conj() : from._neg_view(), to.is_conj() ? to.conj() : to._neg_view());
  } else if (from.is_conj() || from.is_neg()) {
    copy_from(from.is_conj() ? from.conj().conj_physical() : from._neg_view().neg(), to);
  } else if (to.dim() > max_rank) {
    const at::IntArrayRef sizes = to.sizes();
    const std::int64_t shortest = std::ranges::min_element(sizes) - sizes.begin();
    for (std::int64_t i = 0; i < to.size(shortest); ++i)
      copy_from(from.select(shortest, i), to.select(shortest, i));
  } else if (from.scalar_type() == to.scalar_type()) {
    transfer(to, from);
  } else if (from.device() == to.device()) {
    convert(to, from);
  } else if (from.is_cpu()) {
    transfer(to, source.to(to.scalar_type()).expand(to.sizes()));
  } else {
    to.copy_(source.to(to.device()));
  }
  return to;
}

/// PyTorch's own list of devices lacks this one, so Module.to would make new parameters and untie shared
/// ones.
bool can_take_data(const at::Tensor& x, const at::Tensor& data) {
  const auto is_plain = [](const at::Tensor& it) {
    return it.layout() == at::kStrided && !it.is_nested() && !it.is_quantized() &&
           (it.is_cpu() || it.is_cuda() || it.device().type() == device_type);
  };
  return is_plain(x) && is_plain(data);
}

const Implement tensor_operators[] = {
    {"_has_compatible_shallow_copy_type", can_take_data},
    {"empty.memory_format", empty, Refused::raises},
    {"empty_strided", empty_strided, Refused::raises},
    {"resize_", resize, Refused::raises},
    {"set_.source_Storage_storage_offset", set_storage, Refused::raises},
    {"set_", [](const at::Tensor& x) { return x.set_(x.new_empty({0})); }, Refused::raises},
    {"record_stream", [] { return std::tuple(); }},
    {"_copy_from", copy_from, Refused::raises},
    {"_copy_from_and_resize",
     [](const at::Tensor& from, const at::Tensor& to) { return copy_from(from, to.resize_(from.sizes())); },
     Refused::raises},
    {"_local_scalar_dense", [](const at::Tensor& x) { return x.as_strided({}, {}).cpu().item(); },
     Refused::raises},
};

/// These touch no element, so the CPU's kernels serve.
[[maybe_unused]] const bool registers_views = [] {
  for (const char* name : {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real",
                           "view_as_complex", "set_.source_Storage", "set_.source_Tensor", "is_set_to"}) {
    implement(name, [](const c10::OperatorHandle& op, Stack& stack) {
      op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
    });
  }
  return true;
}();

/// PyTorch would apply a lazy conjugation or negation first, by a copy.
void pass_lazy_signs(torch::Library& library) {
  for (const char* name : {"_copy_from", "_copy_from_and_resize"})
    library.impl(name, torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Conjugate, library) { pass_lazy_signs(library); }
TORCH_LIBRARY_IMPL(aten, Negative, library) { pass_lazy_signs(library); }

}  // namespace
}  // namespace kernelry::pytorch
