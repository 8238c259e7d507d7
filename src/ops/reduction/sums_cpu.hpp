// The CPU forms of the reductions that add floats. Each folds a row in vectors.
#pragma once

#include <cmath>

#include "ops/engines/reduction_cpu.hpp"

namespace kernelry {

template <class Value>
struct FloatSum {
  using Total = double;

  static Total lift(InputValues<Value> inputs) { return inputs[0]; }
  static Total combine(Total a, Total b) { return a + b; }
  static std::array<Scalar, 1> finish(Total total, std::int64_t, const HostNumbers&) { return {total}; }
};

template <class Value>
struct Moments {
  struct Total {
    double count = 0;
    double centre = 0;
    double squares = 0;

    double variance(double divisor) const { return std::isfinite(centre) ? squares / divisor : NAN; }
  };

  static Total lift(InputValues<Value> inputs) { return {1, double(inputs[0]), 0}; }
  static Total combine(Total a, Total b) {
    const double count = a.count + b.count;
    const double step = (b.centre - a.centre) * (b.count / std::max(count, 1.0));
    return {count, a.centre + step, a.squares + b.squares + step * ((b.centre - a.centre) * a.count)};
  }
  static std::array<Scalar, 2> finish(Total total, std::int64_t count, const HostNumbers&) {
    return {count > 0 ? total.centre : NAN, total.variance(total.count)};
  }
};

HostReducer float_sum_on_cpu(DType dtype);
HostReducer mean_on_cpu(DType dtype);
HostReducer product_sum_on_cpu(DType dtype);
HostReducer square_sum_on_cpu(DType dtype);
/// The mean and the biased variance.
HostReducer moments_on_cpu(DType dtype);
HostReducer var_on_cpu(DType dtype);

}  // namespace kernelry
