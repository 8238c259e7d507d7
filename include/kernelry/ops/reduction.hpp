// Reductions. Their results are the same from run to run.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct ReduceOptions {
  /// One dim or a list; if unset, all of them.
  Integers dim;
  bool keepdim = false;
  Tensor out;
};

/// Integers and bool give i64.
KERNELRY_API Tensor sum(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor prod(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor count_nonzero(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor any(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor all(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor mean(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor amax(const Tensor& x, const ReduceOptions& options = {});
KERNELRY_API Tensor amin(const Tensor& x, const ReduceOptions& options = {});

struct VarOptions {
  /// One dim or a list; if unset, all of them.
  Integers dim;
  bool keepdim = false;
  /// The divisor is the count less this.
  double correction = 1;
  Tensor out;
};

KERNELRY_API Tensor var(const Tensor& x, const VarOptions& options = {});

struct ArgOptions {
  /// If unset, the flat input.
  std::optional<std::int64_t> dim;
  bool keepdim = false;
  Tensor out;
};

/// The i64 index of the first greatest value. A NaN is the greatest.
KERNELRY_API Tensor argmax(const Tensor& x, const ArgOptions& options = {});
/// The i64 index of the first least value. A NaN is the least.
KERNELRY_API Tensor argmin(const Tensor& x, const ArgOptions& options = {});

struct CumsumOptions {
  std::int64_t dim = -1;
  Tensor out;
};

/// Integers and bool give i64.
KERNELRY_API Tensor cumsum(const Tensor& x, const CumsumOptions& options = {});

KERNELRY_API Tensor cumprod(const Tensor& x, const CumsumOptions& options = {});

struct TopkResult {
  Tensor values;
  Tensor indices;
};

struct TopkOptions {
  std::int64_t dim = -1;
  Required<std::int64_t> k;
  TopkResult out;
};

/// The k greatest values, greatest first, and their i64 indices. A NaN is the greatest, and equal values keep
/// their order.
KERNELRY_API TopkResult topk(const Tensor& x, const TopkOptions& options);

/// Of two vectors.
KERNELRY_API Tensor dot(const Tensor& a, const Tensor& b, const OutputOptions& options = {});
KERNELRY_API Tensor sum_of_squares(const Tensor& x, const OutputOptions& options = {});

struct PartialOptions {
  std::int64_t block = 256;
  Tensor out;
};

/// One total for each run of `block` elements of the flat input. The last run may be short.
KERNELRY_API Tensor partial_sum(const Tensor& x, const PartialOptions& options = {});
KERNELRY_API Tensor partial_dot(const Tensor& a, const Tensor& b, const PartialOptions& options = {});
KERNELRY_API Tensor partial_sum_of_squares(const Tensor& x, const PartialOptions& options = {});

}  // namespace kernelry
