// What the operators on [batch, heads, length, dim] share.
#pragma once

#include <kernelry/extend/call.hpp>
#include <kernelry/extend/divisor.hpp>

namespace kernelry {

#include "ops/attention/plan.kr"

inline constexpr DTypeSet attention_dtypes{DType::f16, DType::bf16, DType::f32};

/// A dim that the tensor lacks at its end, as any dim of an absent one, has a stride of 0.
inline HeadStrides strides_of(const Tensor& x) {
  const auto stride = [&](int dim) { return dim < x.rank() ? x.strides()[dim] : 0; };
  return {stride(0), stride(1), stride(2)};
}

inline void check_heads(const Call& call, std::string_view name, const Tensor& x) {
  call.check(x.rank() == 4, "{} has shape {}, and must be [batch, heads, length, dim]", name, x.shape());
}

/// A paged cache's table and lengths, checked, contiguous and of one dtype.
struct PageTable {
  PageTable() = default;
  PageTable(Call& call, const Tensor& k_pages, const Tensor& v_pages, const Tensor& page_table,
            const Tensor& given_lengths, std::int64_t batch);

  Tensor table;
  Tensor lengths;
  Paging paging{};
};

}  // namespace kernelry
