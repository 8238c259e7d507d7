#include "io/elements.hpp"

#include <algorithm>

#include <kernelry/extend/views.hpp>
#include <kernelry/interop.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/device/queue_state.hpp"
#include "runtime/graph/recording.hpp"

namespace kernelry::io {

Shape checked_shape(const InputFile& file, std::span<const std::uint64_t> sizes, DType dtype) {
  if (sizes.size() > max_rank)
    file.refuse("an array has {} dims, and the most is {}", sizes.size(), max_rank);
  Shape shape;
  // A size past i64 turns negative, which is refused too.
  for (const std::uint64_t size : sizes) shape.push_back(static_cast<std::int64_t>(size));
  try {
    checked_numel(shape, dtype);
  } catch (const Error&) {
    file.refuse("the shape [{}] is too large", joined(sizes));
  }
  return shape;
}

std::uint64_t stored_size(const StoredArray& array) {
  std::uint64_t bytes = item_size(array.dtype);
  for (const std::int64_t size : array.shape) bytes *= size;
  return bytes;
}

Tensor read_array(InputFile& file, const StoredArray& array) {
  const std::uint64_t size = stored_size(array);
  file.require(size, "the data");
  Tensor tensor = Tensor::empty(array.shape, array.dtype, Device::cpu());
  auto* bytes = static_cast<std::byte*>(tensor.host_data());
  file.read(bytes, size, "the data");
  if (array.big_endian) {
    const std::size_t word = item_size(array.dtype) / (is_complex(array.dtype) ? 2 : 1);
    for (std::uint64_t at = 0; at < size; at += word) std::reverse(bytes + at, bytes + at + word);
  }
  if (array.dtype == DType::boolean) {
    for (std::byte& value : std::span(bytes, size)) value = std::byte{value != std::byte{0}};
  }
  return tensor;
}

void write_array(OutputFile& file, const Tensor& tensor) {
  const Tensor host = tensor.to(Device::cpu()).contiguous();
  if (detail::DeviceState::of(host.device()).queue().recording())
    detail::Recording::refuse("reading a tensor");
  raise_errors(host);
  file.write(host.host_data(), host.numel() * item_size(host.dtype()));
}

}  // namespace kernelry::io
