#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include <kernelry/attributes.hpp>

namespace kernelry {

/// Evaluates an expression of the dialect in one cached kernel, on up to 11 operands of one dtype, which
/// broadcast: `elementwise("a * b + exp(c)", {{"a", a}, {"b", b}, {"c", c}})`.
KERNELRY_API Tensor elementwise(std::string_view expression,
                                const std::vector<std::pair<std::string, Tensor>>& operands,
                                const OutputOptions& options = {});

}  // namespace kernelry
