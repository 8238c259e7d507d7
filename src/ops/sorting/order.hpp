#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/kernel_types.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {

#include "ops/sorting/order_plan.kr"

inline constexpr DTypeSet ordered_dtypes = reals | booleans;
inline constexpr DTypeSet order_words{DType::u8, DType::u16, DType::u32, DType::u64};

inline Order order_of(DType dtype, bool descending = false) {
  const std::uint64_t top = std::uint64_t{1} << (8 * item_size(dtype) - 1);
  const int fraction_bits = dtype == DType::f16    ? 10
                            : dtype == DType::bf16 ? 7
                            : dtype == DType::f32  ? 23
                                                   : 52;
  return {.sign = is_unsigned(dtype) || dtype == DType::boolean ? 0 : top,
          .infinity = is_floating(dtype) ? top - (std::uint64_t{1} << fraction_bits) : 0,
          .flip = descending ? top | (top - 1) : 0};
}

/// The same memory, as the kernels of order.kr take it.
inline Tensor as_words(const Tensor& x) {
  const std::size_t size = item_size(x.dtype());
  return reinterpret(x,
                     size == 1   ? DType::u8
                     : size == 2 ? DType::u16
                     : size == 4 ? DType::u32
                                 : DType::u64,
                     x.shape(), x.strides());
}

}  // namespace kernelry
