#include "runtime/tuning/results.hpp"

#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>

#include "core/format.hpp"

namespace kernelry {
namespace {

const KernelTemplate comparison({.module = "runtime",
                                 .operation = "compare",
                                 .file = "runtime/tuning/results.kr",
                                 .dtypes = {all_dtypes.begin(), all_dtypes.end()},
                                 .workgroup_size = {128}});

/// Of the largest value: a step of the narrow floats, and some roundings of a long sum for the others.
double tolerance(DType dtype) {
  if (dtype == DType::f16) return 2e-3;
  if (dtype == DType::bf16) return 1.6e-2;
  return dtype == DType::f64 || dtype == DType::c64 ? 1e-11 : 1e-4;
}

}  // namespace

ExpectedResults::ExpectedResults(const std::vector<Tensor>& results) {
  if (results.empty())
    fail(ErrorCode::invalid_argument, "tune: the work must return its results, to be checked");
  for (const Tensor& result : results)
    expected_.emplace_back(Tensor::empty(result.shape(), result.dtype(), result.device())).copy_from(result);
}

std::string ExpectedResults::difference(const std::vector<Tensor>& results) const {
  if (results.size() != expected_.size()) return formatted("it gave {} results", results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& expected = expected_[i];
    const Tensor& actual = results[i];
    if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
      return formatted("result {} is {} {}", i, actual.dtype(), actual.shape());
    }
    const Device device = expected.device();
    const Tensor largest = Tensor::from(std::array<std::uint32_t, 2>{}, device);
    comparison.get(device, expected.dtype(), {std::min(128, workgroup_limit(device))})
        .launch(Items{ceil_div(expected.numel(), 64)}, expected, actual.to(device).contiguous(), largest,
                expected.numel());
    const std::vector<std::uint32_t> bits = largest.to_vector<std::uint32_t>();
    const auto error = std::bit_cast<float>(bits[0]);
    if (error > tolerance(expected.dtype()) * std::bit_cast<float>(bits[1]))
      return formatted("result {} differs by {:.3g}", i, error);
  }
  return {};
}

}  // namespace kernelry
