// Copying tensors: within a device, between devices, and to and from the host.
#include <kernelry/extend/views.hpp>

#include "core/format.hpp"
#include "runtime/graph/recording.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/tensor/strided_copy.hpp"

namespace kernelry {

using detail::Storage;

namespace {

Tensor packed_copy(const Tensor& source) {
  Tensor copy = Tensor::empty(source.shape(), source.dtype(), source.device());
  strided_copy(copy, source);
  return copy;
}

void upload(const Tensor& packed, const void* values) {
  detail::QueueState& queue = Storage::of(packed).device().queue();
  queue.upload(Storage::region(packed, queue), values);
}

/// The destination is contiguous, and has the source's shape.
void copy_between_devices(const Tensor& to, const Tensor& from) {
  if (Storage::of(to).device().queue().recording() || Storage::of(from).device().queue().recording()) {
    detail::Recording::refuse("a copy between devices");
  }
  if (to.device().is_cpu()) {
    from.to_host(to.host_data());
  } else {
    const Tensor on_host = from.to(Device::cpu()).contiguous();
    Storage::of(on_host).raise_errors();
    upload(to, on_host.host_data());
  }
  Storage::of(to).note_write();
}

bool broadcasts(const Shape& from, const Shape& to) {
  const int added = to.size() - from.size();
  if (added < 0) return false;
  for (int dim = 0; dim < from.size(); ++dim) {
    if (from[dim] != 1 && from[dim] != to[dim + added]) return false;
  }
  return true;
}

}  // namespace

Tensor Tensor::from_host(const void* values, const Shape& shape, DType dtype, Device device) {
  if (!values && checked_numel(shape, dtype) > 0) {
    fail(ErrorCode::invalid_argument, "from_host: the values are null, for the shape {}", shape);
  }
  const auto uploaded = [&] {
    Tensor tensor = empty(shape, dtype, device);
    upload(tensor, values);
    return tensor;
  };
  if (!detail::DeviceState::of(device).queue().recording()) return uploaded();
  // A graph keeps the values, and each replay copies them. The end of their queue waits for the upload.
  const Tensor frozen = (QueueScope(Queue(device)), uploaded());
  return packed_copy(frozen);
}

void Tensor::to_host(void* values) const {
  if (!values && numel() > 0) fail(ErrorCode::invalid_argument, "to_host: the destination is null");
  detail::QueueState& queue = Storage::of(*this).device().queue();
  if (queue.recording()) detail::Recording::refuse("reading a tensor");
  Storage::of(*this).raise_errors();
  const Tensor packed = contiguous();
  queue.download(values, Storage::region(packed, queue));
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : packed_copy(*this); }

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  Tensor copy = empty(shape_, dtype_, device);
  copy_between_devices(copy, *this);
  return copy;
}

void Tensor::copy_from(const Tensor& source) const {
  const bool is_local = source.device() == device();
  if (source.dtype_ != dtype_) {
    fail(ErrorCode::unsupported_dtype, "copy: the source is {} and the destination is {}: use cast",
         source.dtype_, dtype_);
  }
  if (!broadcasts(source.shape_, shape_)) {
    fail(ErrorCode::invalid_argument,
         "copy: the source's shape {} does not broadcast to the destination's {}", source.shape_, shape_);
  }
  if (is_read_only(*this)) fail(ErrorCode::invalid_argument, "copy: the destination is read-only");
  if (overlaps_itself(*this)) {
    fail(ErrorCode::invalid_argument, "copy: the destination, of shape {} and strides {}, overlaps itself",
         shape_, strides_);
  }
  if (!is_local && is_contiguous() && source.shape_ == shape_) {
    copy_between_devices(*this, source);
  } else if (!is_local) {
    strided_copy(*this, source.to(device()).expand(shape_));
  } else if (!may_overlap(*this, source)) {
    strided_copy(*this, source.expand(shape_));
  } else if (!same_view(*this, source)) {
    strided_copy(*this, packed_copy(source).expand(shape_));
  }
}

}  // namespace kernelry
