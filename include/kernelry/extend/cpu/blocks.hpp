// CPU implementations compute on contiguous arrays of f32, f64, i64 or u64. These move other dtypes and
// strides to and from them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <kernelry/kernel.hpp>

namespace kernelry {

/// The least work that is worth handing to another thread.
inline constexpr std::int64_t elements_per_task = 1 << 15;

/// What a CPU implementation computes in, for a dtype that is not complex.
constexpr DType host_dtype(DType dtype) {
  if (!is_floating(dtype)) return dtype == DType::u64 ? DType::u64 : DType::i64;
  return dtype == DType::f64 ? DType::f64 : DType::f32;
}

inline void* element_address(const Tensor& tensor, std::int64_t offset) {
  return static_cast<std::byte*>(tensor.host_data()) + offset * std::ptrdiff_t(item_size(tensor.dtype()));
}

/// Rows and columns of a CPU tensor's elements.
struct HostBlock {
  const Tensor& tensor;
  std::int64_t offset;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  /// Whether a CPU implementation can use each row where it is.
  bool is_ready() const {
    return tensor.dtype() == host_dtype(tensor.dtype()) && (column_stride == 1 || columns == 1);
  }
};

/// `values` has the tensor's host dtype, and rows that are `pitch` elements apart.
KERNELRY_API void read_block(const HostBlock& block, void* values, std::int64_t pitch);
KERNELRY_API void write_block(const HostBlock& block, const void* values, std::int64_t pitch);

}  // namespace kernelry
