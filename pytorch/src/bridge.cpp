#include "bridge.hpp"

#include "memory.hpp"

namespace kernelry::pytorch {
namespace {

/// In the order of the dtypes' numbers.
constexpr std::array scalar_types{
    at::kHalf,  at::kBFloat16, at::kFloat,  at::kDouble,        at::kComplexFloat, at::kComplexDouble,
    at::kBool,  at::kByte,     at::kInt,    at::kUInt32,        at::kLong,         at::kChar,
    at::kShort, at::kUInt16,   at::kUInt64, at::kFloat8_e4m3fn, at::kFloat8_e5m2};

void check_is_ours(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.device().type() == device_type,
              "Expected all tensors to be on the same device, but found at least two devices, kernelry and ",
              tensor.device(), "!");
}

}  // namespace

bool has_dtype(at::ScalarType type) { return std::ranges::count(scalar_types, type) > 0; }

DType to_dtype(at::ScalarType type) {
  const auto* found = std::ranges::find(scalar_types, type);
  if (found == scalar_types.end()) throw Error(ErrorCode::unsupported_dtype, c10::str("no dtype is ", type));
  return static_cast<DType>(found - scalar_types.begin());
}

at::ScalarType to_torch(DType dtype) { return scalar_types.at(static_cast<std::size_t>(dtype)); }

Tensor stored(const at::Tensor& tensor, DType dtype) {
  check_is_ours(tensor);
  const Shape shape = to_shape(tensor.sizes());
  if (tensor.numel() == 0) return Tensor::empty(shape, dtype, device_at(tensor.get_device()));
  const auto [bytes, offset] = locate(tensor.const_data_ptr());
  return reinterpret(bytes, dtype, shape, to_shape(tensor.strides()),
                     offset / static_cast<std::int64_t>(item_size(dtype)));
}

Tensor target(const at::Tensor& tensor) {
  // This gives a lazy clone memory of its own.
  tensor.mutable_data_ptr();
  return stored(tensor, to_dtype(tensor.scalar_type()));
}

Tensor view(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (tensor.is_conj() || tensor.is_neg()) return view(tensor.resolve_conj().resolve_neg());
  return stored(tensor, to_dtype(tensor.scalar_type()));
}

bool have_one_layout(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() && ((a.is_contiguous() && b.is_contiguous()) ||
                                    (a.strides() == b.strides() && a.is_non_overlapping_and_dense()));
}

bool lie_alike(const at::Tensor& a, const at::Tensor& b) {
  return a.device() == b.device() && have_one_layout(a, b);
}

Tensor flat_view(const at::Tensor& tensor) {
  const auto [bytes, offset] = locate(tensor.const_data_ptr());
  return reinterpret(bytes, to_dtype(tensor.scalar_type()), {tensor.numel()}, {1},
                     offset / tensor.element_size());
}

at::Tensor adopt(const Tensor& tensor) {
  if (!tensor) return {};
  if (std::ranges::any_of(tensor.strides(), [](std::int64_t stride) { return stride < 0; }))
    return adopt(copy(tensor, {Tensor::empty(tensor.shape(), tensor.dtype(), tensor.device())}));
  const at::IntArrayRef sizes(tensor.shape().begin(), tensor.rank());
  const at::IntArrayRef strides(tensor.strides().begin(), tensor.rank());
  const auto size =
      static_cast<std::int64_t>(at::detail::computeStorageNbytes(sizes, strides, item_size(tensor.dtype())));
  c10::Storage storage(c10::Storage::use_byte_size_t(), size,
                       hold(reinterpret(tensor, DType::u8, {size}, {1})), &device_allocator(), true);
  at::Tensor result = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      c10::scalarTypeToTypeMeta(to_torch(tensor.dtype())));
  result.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return result;
}

void raise_in_torch(const Error& error) {
  TORCH_CHECK_WITH(OutOfMemoryError, error.code() != ErrorCode::out_of_memory, error.what());
  TORCH_CHECK_INDEX(error.code() != ErrorCode::index_out_of_range, error.what());
  TORCH_CHECK(false, error.what());
}

}  // namespace kernelry::pytorch
