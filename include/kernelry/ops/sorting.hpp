// Sorting, and what it serves. The order is NumPy's: -0 equals 0, and every NaN comes last.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct SortResult {
  Tensor values;
  Tensor indices;
};

struct SortOptions {
  std::int64_t dim = -1;
  bool descending = false;
  SortResult out;
};

/// Equal values keep their order. The indices are i64.
KERNELRY_API SortResult sort(const Tensor& x, const SortOptions& options = {});

struct ArgsortOptions {
  std::int64_t dim = -1;
  bool descending = false;
  Tensor out;
};

KERNELRY_API Tensor argsort(const Tensor& x, const ArgsortOptions& options = {});

struct SearchOptions {
  /// Whether a value goes after its equals.
  bool right = false;
  Tensor out;
};

/// Where each value would go in a sorted vector; or, where `sorted` has more dims, in its own row.
KERNELRY_API Tensor searchsorted(const Tensor& sorted, const Tensor& values,
                                 const SearchOptions& options = {});

struct UniqueResult {
  Tensor values;
  /// Where each first stands in the flat input.
  Tensor indices;
  /// Each element's place among the values, in the input's shape.
  Tensor inverse;
  Tensor counts;
};

struct UniqueOptions {
  UniqueResult out;
};

/// The distinct values in order, of which each NaN is one. It waits for their number.
KERNELRY_API UniqueResult unique(const Tensor& x, const UniqueOptions& options = {});

struct BincountOptions {
  std::int64_t minlength = 0;
  Tensor out;
};

/// How often each number from 0 on is in x[N], as i64; or the sums of the weights, if those are present. It
/// waits for the greatest.
KERNELRY_API Tensor bincount(const Tensor& x, const Tensor& weights = {},
                             const BincountOptions& options = {});

}  // namespace kernelry
