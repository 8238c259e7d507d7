#include "io/elements.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/views.hpp"

namespace kernelry::io {
namespace {

template <class Narrow>
bool widen(void* elements, std::int64_t count) {
  auto* bytes = static_cast<std::byte*>(elements);
  // From the end, so that nothing is overwritten before it is read.
  for (std::int64_t i = count - 1; i >= 0; --i) {
    Narrow narrow;
    std::memcpy(&narrow, bytes + i * sizeof narrow, sizeof narrow);
    const std::int32_t wide{narrow};
    std::memcpy(bytes + i * sizeof wide, &wide, sizeof wide);
  }
  return true;
}

bool fits_i64(void* elements, std::int64_t count) {
  const auto* values = static_cast<const std::int64_t*>(elements);
  return std::all_of(values, values + count, [](std::int64_t value) { return value >= 0; });
}

bool normalize_bools(void* elements, std::int64_t count) {
  for (std::uint8_t& value : std::span(static_cast<std::uint8_t*>(elements), count)) value = value != 0;
  return true;
}

/// A dtype is saved as its first row.
constexpr ElementType element_types[] = {
    {"f2", "F16", 2, DType::f16},
    {"", "BF16", 2, DType::bf16},
    {"f4", "F32", 4, DType::f32},
    {"f8", "F64", 8, DType::f64},
    {"c8", "C64", 8, DType::c32},
    {"c16", "", 16, DType::c64},
    {"b1", "BOOL", 1, DType::boolean, normalize_bools},
    {"u1", "U8", 1, DType::u8},
    {"i4", "I32", 4, DType::i32},
    {"u4", "U32", 4, DType::u32},
    {"i8", "I64", 8, DType::i64},
    {"i1", "I8", 1, DType::i32, widen<std::int8_t>},
    {"i2", "I16", 2, DType::i32, widen<std::int16_t>},
    {"u2", "U16", 2, DType::i32, widen<std::uint16_t>},
    {"u8", "U64", 8, DType::i64, fits_i64},
};

}  // namespace

const ElementType* find_element_type(FormatName format, std::string_view name) {
  for (const ElementType& type : element_types) {
    if (!name.empty() && type.*format == name) return &type;
  }
  return nullptr;
}

std::string_view element_name(FormatName format, DType dtype) {
  for (const ElementType& type : element_types) {
    if (type.dtype == dtype) return type.*format;
  }
  return {};
}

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
  std::uint64_t bytes = array.type->size;
  for (const std::int64_t size : array.shape) bytes *= size;
  return bytes;
}

Tensor read_array(InputFile& file, const StoredArray& array) {
  const ElementType& type = *array.type;
  const std::uint64_t size = stored_size(array);
  file.require(size, "the data");
  Tensor tensor = Tensor::empty(array.shape, type.dtype, Device::cpu());
  auto* bytes = static_cast<std::byte*>(tensor.host_data());
  file.read(bytes, size, "the data");
  if (array.big_endian) {
    const std::size_t word = is_complex(type.dtype) ? type.size / 2 : type.size;
    for (std::uint64_t at = 0; at < size; at += word) std::reverse(bytes + at, bytes + at + word);
  }
  if (type.convert && !type.convert(bytes, tensor.numel())) {
    file.refuse("it holds an integer that {} cannot", type.dtype);
  }
  return tensor;
}

void write_array(OutputFile& file, const Tensor& tensor) {
  const Tensor host = tensor.to(Device::cpu()).contiguous();
  tensor.device().synchronize();
  file.write(host.host_data(), host.numel() * item_size(host.dtype()));
}

}  // namespace kernelry::io
