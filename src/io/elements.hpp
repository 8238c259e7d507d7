// The arrays that both formats hold.
#pragma once

#include <span>
#include <string_view>

#include <kernelry/tensor.hpp>

#include "io/file.hpp"

namespace kernelry::io {

struct ElementType {
  /// As NumPy writes it, without the byte order.
  std::string_view npy_name;
  std::string_view safetensors_name;
  std::size_t size;
  /// What it loads as.
  DType dtype;
  /// Rewrites the file's elements as the dtype's, in place. False if one does not fit.
  bool (*convert)(void* elements, std::int64_t count) = nullptr;
};

using FormatName = std::string_view ElementType::*;

/// Null if the name is not known.
const ElementType* find_element_type(FormatName format, std::string_view name);

/// Empty if the format has none.
std::string_view element_name(FormatName format, DType dtype);

struct StoredArray {
  const ElementType* type = nullptr;
  Shape shape;
  bool big_endian = false;
};

/// Refuses a rank or a size that no tensor of this dtype can have.
Shape checked_shape(const InputFile& file, std::span<const std::uint64_t> sizes, DType dtype);

std::uint64_t stored_size(const StoredArray& array);

/// Reads it from the file's position, once it is sure that the file holds that much.
Tensor read_array(InputFile& file, const StoredArray& array);

void write_array(OutputFile& file, const Tensor& tensor);

}  // namespace kernelry::io
