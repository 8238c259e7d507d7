// The arrays that both formats hold.
#pragma once

#include <span>

#include <kernelry/tensor.hpp>

#include "platform/input_file.hpp"
#include "platform/output_file.hpp"

namespace kernelry::io {

struct StoredArray {
  DType dtype = DType::f32;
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
