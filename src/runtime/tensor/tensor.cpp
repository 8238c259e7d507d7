// Making tensors, and viewing them.
#include <algorithm>
#include <optional>

#include <kernelry/extend/views.hpp>

#include "core/format.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/tensor/unwritten.hpp"

namespace kernelry {

using detail::Storage;

namespace {

Shape with_inferred_size(const Shape& shape, const Tensor& tensor) {
  Shape result = shape;
  std::int64_t* unknown = std::find(result.begin(), result.end(), -1);
  if (unknown != result.end()) *unknown = 1;
  const bool is_valid =
      std::none_of(result.begin(), result.end(), [](std::int64_t size) { return size < 0; });
  const std::int64_t known = is_valid ? checked_numel(result, tensor.dtype()) : 0;
  const std::int64_t count = tensor.numel();
  const bool fits = unknown == result.end() ? known == count : known != 0 && count % known == 0;
  if (!is_valid || !fits) {
    fail(ErrorCode::invalid_argument, "reshape: {} has {} elements, and cannot take the shape {}",
         tensor.shape(), count, shape);
  }
  if (unknown != result.end()) *unknown = count / known;
  return result;
}

/// A view exists if the new dims only split the runs that the tensor steps through evenly.
std::optional<Shape> strides_for_view(const Tensor& tensor, const Shape& shape) {
  if (tensor.is_contiguous()) return contiguous_strides(shape);
  Shape runs = tensor.shape();
  Shape run_strides = tensor.strides();
  collapse_dims(runs, {&run_strides, 1});
  Shape strides = shape;
  int run = runs.size() - 1;
  std::int64_t covered = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (covered == runs[run] && run > 0) {
      --run;
      covered = 1;
    }
    strides[dim] = run_strides[run] * covered;
    covered *= shape[dim];
    if (runs[run] % covered != 0) return {};
  }
  return strides;
}

Tensor moved_view(const Tensor& tensor, const Shape& shape, const Shape& strides, std::int64_t elements = 0) {
  const std::int64_t bytes = elements * static_cast<std::int64_t>(item_size(tensor.dtype()));
  return Storage::view(tensor, tensor.dtype(), shape, strides, Storage::byte_offset(tensor) + bytes);
}

}  // namespace

Tensor Tensor::empty(const Shape& shape, DType dtype, Device device) {
  const std::int64_t count = checked_numel(shape, dtype);
  Tensor tensor;
  detail::QueueState& queue = detail::DeviceState::of(device).queue();
  tensor.storage_ = Storage::make(queue, count * item_size(dtype));
  tensor.shape_ = shape;
  tensor.strides_ = contiguous_strides(shape);
  tensor.dtype_ = dtype;
  if (marks_unwritten && !queue.recording()) mark_unwritten(tensor);
  return tensor;
}

std::int64_t Tensor::size(int dim) const { return shape_[normalize_dim("size", dim, rank())]; }

std::int64_t Tensor::numel() const {
  std::int64_t count = storage_ ? 1 : 0;
  for (const std::int64_t size : shape_) count *= size;
  return count;
}

Device Tensor::device() const { return Storage::of(*this).device().handle(); }

bool Tensor::is_contiguous() const {
  std::int64_t expected = 1;
  bool is_packed = true;
  for (int dim = rank() - 1; dim >= 0; --dim) {
    is_packed &= shape_[dim] == 1 || strides_[dim] == expected;
    expected *= shape_[dim];
  }
  return is_packed || expected == 0;
}

Tensor Tensor::reshape(const Shape& shape) const {
  const Shape sizes = with_inferred_size(shape, *this);
  if (const std::optional<Shape> strides = strides_for_view(*this, sizes)) {
    return moved_view(*this, sizes, *strides);
  }
  return moved_view(contiguous(), sizes, contiguous_strides(sizes));
}

Tensor Tensor::permute(const Shape& dims) const {
  Shape shape;
  Shape strides;
  unsigned seen = 0;
  for (const std::int64_t given : dims) {
    const int dim = normalize_dim("permute", given, rank());
    seen |= 1U << dim;
    shape.push_back(shape_[dim]);
    strides.push_back(strides_[dim]);
  }
  if (dims.size() != rank() || seen != (1U << rank()) - 1) {
    fail(ErrorCode::invalid_argument, "permute: {} must name each dim of {} once", dims, shape_);
  }
  return moved_view(*this, shape, strides);
}

Tensor Tensor::slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  dim = normalize_dim("slice", dim, rank());
  if (step == 0) fail(ErrorCode::invalid_argument, "slice: the step cannot be 0");
  const std::int64_t size = shape_[dim];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](std::int64_t index) {
    return std::clamp(index < 0 ? index + size : index, lowest, lowest + size);
  };
  const std::int64_t first = place(start);
  const std::int64_t distance = place(stop) - first;
  const bool is_empty = step > 0 ? distance <= 0 : distance >= 0;

  Shape shape = shape_;
  Shape strides = strides_;
  shape[dim] = is_empty ? 0 : (distance - (step > 0 ? 1 : -1)) / step + 1;
  if (shape[dim] > 1) strides[dim] *= step;
  return moved_view(*this, shape, strides, first * strides_[dim]);
}

Tensor Tensor::select(int dim, std::int64_t index) const {
  dim = normalize_dim("select", dim, rank());
  if (index < -shape_[dim] || index >= shape_[dim]) {
    fail(ErrorCode::index_out_of_range, "select: index {} is out of range for dim {} of {}", index, dim,
         shape_);
  }
  Shape shape;
  Shape strides;
  for (int other = 0; other < rank(); ++other) {
    if (other == dim) continue;
    shape.push_back(shape_[other]);
    strides.push_back(strides_[other]);
  }
  return moved_view(*this, shape, strides, (index < 0 ? index + shape_[dim] : index) * strides_[dim]);
}

Tensor Tensor::expand(const Shape& shape) const {
  checked_numel(shape, dtype_);
  const int added = shape.size() - rank();
  bool fits = added >= 0;
  Shape strides = shape;
  for (int dim = 0; fits && dim < shape.size(); ++dim) {
    const bool is_kept = dim >= added && shape_[dim - added] == shape[dim];
    strides[dim] = is_kept ? strides_[dim - added] : 0;
    fits = is_kept || dim < added || shape_[dim - added] == 1;
  }
  if (!fits) fail(ErrorCode::invalid_argument, "expand: {} does not broadcast to {}", shape_, shape);
  return moved_view(*this, shape, strides);
}

void* Tensor::host_data() const {
  const Storage& storage = Storage::of(*this);
  if (!storage.device().is_cpu()) {
    fail(ErrorCode::invalid_argument, "the tensor is on {}, out of the host's reach: move it with to()",
         device());
  }
  if (detail::HostStep::is_open(device()))
    detail::Recording::refuse("an operator's use of a tensor's memory, outside a variant of the kind cpu,");
  return storage.memory().host + byte_offset_;
}

void Tensor::require(DType dtype, std::int64_t count) const {
  Storage::of(*this);
  if (dtype != dtype_) {
    fail(ErrorCode::unsupported_dtype, "a tensor of {} cannot be read as {}: use cast", dtype_, dtype);
  }
  if (count != numel()) {
    fail(ErrorCode::invalid_argument, "item: a tensor of shape {} is not one value", shape_);
  }
  if (Storage::of(*this).device().is_cpu()) Storage::of(*this).raise_errors();
}

}  // namespace kernelry
