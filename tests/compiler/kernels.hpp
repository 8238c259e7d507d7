#pragma once

#include <numeric>

#include <kernelry/kernel.hpp>

#include "compiler/dialect.hpp"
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

template <class T, class... Arguments>
std::vector<T> one_thread(Device device, const std::string& source, std::size_t count,
                          const Arguments&... arguments) {
  return results_of<T>(device, {.source = source, .workgroup_size = {1}}, count, Groups{1}, arguments...);
}

/// Checks statements that start at line 2 of k.kr.
inline void check_body(const std::string& body, const std::string& helpers = "") {
  dialect::translate({.source = helpers + "kernel k(in f32 x[], out f32 y[], index_t n) {\n" + body + "\n}",
                      .file_name = "k.kr"},
                     {});
}

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

}  // namespace kernelry
