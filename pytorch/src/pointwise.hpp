// One kernel serves every pointwise operator, in each of its forms. Python's table has the mathematics, and
// is asked once for each combination of dtypes.
#pragma once

#include "generated.hpp"
#include "operators.hpp"

namespace kernelry::pytorch {

struct PointwisePlan {
  /// How an argument reaches the kernel. A complex number is two.
  enum class Use { unread, tensor, integer, real, complex };

  std::shared_ptr<Generated> function;
  at::ScalarType result;
  /// For each argument.
  std::vector<Use> uses;
};

/// It gives nothing if the table has no expression for these dtypes, and throws if PyTorch refuses them.
using Planner = std::function<std::optional<PointwisePlan>(std::span<const c10::IValue> arguments)>;

void implement_pointwise(const std::string& name, Planner planner);
/// For the `_foreach` form of one of those.
void implement_foreach(const std::string& name);

}  // namespace kernelry::pytorch
