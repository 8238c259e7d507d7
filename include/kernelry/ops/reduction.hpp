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

struct ArgOptions {
  /// If unset, the flat input.
  std::optional<std::int64_t> dim;
  bool keepdim = false;
  Tensor out;
};

/// The i64 index of the first greatest value. A NaN is the greatest.
KERNELRY_API Tensor argmax(const Tensor& x, const ArgOptions& options = {});

}  // namespace kernelry
