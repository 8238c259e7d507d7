// The CPU implementations of the reductions that add floats. Each folds a row in vectors.
#pragma once

#include <cmath>

#include <kernelry/extend/cpu/reduction.hpp>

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
  /// It holds the square of any value.
  using Wide = std::conditional_t<std::is_same_v<Value, float>, double, long double>;

  struct Total {
    Wide count = 0;
    Wide centre = 0;
    Wide squares = 0;

    Wide variance(Wide divisor) const { return std::isfinite(centre) ? squares / divisor : NAN; }
  };

  static Total lift(InputValues<Value> inputs) { return {1, inputs[0], 0}; }
  static Total combine(Total a, Total b) {
    const Wide count = a.count + b.count;
    const Wide step = (b.centre - a.centre) * (b.count / std::max<Wide>(count, 1));
    return {count, a.centre + step, a.squares + b.squares + step * ((b.centre - a.centre) * a.count)};
  }
  static std::array<Scalar, 3> finish(Total total, std::int64_t count, const HostNumbers& numbers) {
    const Wide variance = total.variance(total.count);
    return {count > 0 ? total.centre : NAN, variance, 4 / std::sqrt(variance + numbers[0])};
  }
};

/// As mean.kr.
template <class Value>
struct Mean {
  struct Total {
    double plain = 0;
    double shrunk = 0;
  };

  static constexpr Value shrink = 0x1p-64;

  static Total lift(InputValues<Value> inputs) { return {inputs[0], double{inputs[0]} * shrink}; }
  static Total combine(Total a, Total b) { return {a.plain + b.plain, a.shrunk + b.shrunk}; }
  static std::array<Scalar, 1> finish(Total total, std::int64_t count, const HostNumbers&) {
    return {std::isfinite(total.plain) ? total.plain / count : total.shrunk / count / shrink};
  }
};

KERNELRY_API HostReducer float_sum_on_cpu(DType dtype);
KERNELRY_API HostReducer mean_on_cpu(DType dtype);
KERNELRY_API HostReducer product_sum_on_cpu(DType dtype);
KERNELRY_API HostReducer square_sum_on_cpu(DType dtype);
/// As normalization/moments.kr.
KERNELRY_API HostReducer moments_on_cpu(DType dtype);
KERNELRY_API HostReducer var_on_cpu(DType dtype);

}  // namespace kernelry
