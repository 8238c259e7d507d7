// The CPU implementation of affine_gradients.kr.
#pragma once

#include <cmath>

#include <kernelry/extend/cpu/reduction.hpp>

namespace kernelry {

template <class Value>
struct AffineGradients {
  struct Total {
    double weighted = 0;
    double plain = 0;
  };

  static Total lift(InputValues<Value> inputs) {
    const auto [g, x, mean, var] = std::array{inputs[0], inputs[1], inputs[2], inputs[3]};
    return {double(g * ((x - mean) / std::sqrt(var + inputs.number(0)))), double(g)};
  }
  static Total combine(Total a, Total b) { return {a.weighted + b.weighted, a.plain + b.plain}; }
  static std::array<Scalar, 4> finish(Total total, std::int64_t count, const HostNumbers&) {
    return {total.weighted, total.plain, total.weighted / count, total.plain / count};
  }
};

HostReducer affine_gradients_on_cpu(DType dtype);

}  // namespace kernelry
