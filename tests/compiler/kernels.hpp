#pragma once

#include <numeric>

#include <kernelry/kernel.hpp>

#include "support/device_test.hpp"

namespace kernelry {

/// Runs `groups` workgroups of a kernel whose first parameter is `count` zeros, and gives what it left there.
template <class T, class... Arguments>
std::vector<T> results_of(Device device, const KernelSource& source, std::size_t count, Groups groups,
                          const Arguments&... arguments) {
  const Tensor results = Tensor::from(std::vector<T>(count), device);
  Kernel(source, device, dtype_of<T>()).launch(groups, results, arguments...);
  return results.to_vector<T>();
}

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

}  // namespace kernelry
