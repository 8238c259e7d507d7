#include "ops/reduction/sums_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/reduction/sums_cpu.cpp"
#include "core/simd.hpp"

#include <hwy/foreach_target.h>

#include "ops/engines/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
const Real* input_of(const HostStretch& stretch, int input) {
  return static_cast<const Real*>(stretch.inputs[input]);
}

template <class Real>
void fold_values(void* total, const HostStretch& stretch) {
  add_total<FloatSum<Real>>(total, sum_of(stretch.length, input_of<Real>(stretch, 0)));
}

template <class Real>
void fold_products(void* total, const HostStretch& stretch) {
  add_total<FloatSum<Real>>(total,
                            dot_of(stretch.length, input_of<Real>(stretch, 0), input_of<Real>(stretch, 1)));
}

template <class Real>
void fold_squares(void* total, const HostStretch& stretch) {
  const Real* x = input_of<Real>(stretch, 0);
  add_total<FloatSum<Real>>(total, dot_of(stretch.length, x, x));
}

/// The gaps from the rounded mean would sum to 0, but for that rounding, which they mend.
template <class Real>
void fold_moments(void* total, const HostStretch& stretch) {
  const Real* x = input_of<Real>(stretch, 0);
  const auto count = static_cast<double>(stretch.length);
  const Real rounded = sum_of(stretch.length, x) / count;
  const auto gap = [at = splat(rounded)](auto x) HWY_ATTR { return x - at; };
  const auto square = [&](auto x) HWY_ATTR { return gap(x) * gap(x); };
  const double gaps = sum_of(stretch.length, gap, x);
  const double squares = sum_of(stretch.length, square, x) - gaps * gaps / count;
  add_total<Moments<Real>>(total, {count, rounded + gaps / count, std::max(squares, 0.0)});
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {
namespace {

template <class Value>
struct Mean : FloatSum<Value> {
  static std::array<Scalar, 1> finish(double total, std::int64_t count, const HostNumbers&) {
    return {total / count};
  }
};

template <class Value>
struct ProductSum : FloatSum<Value> {
  static double lift(InputValues<Value> inputs) { return inputs[0] * inputs[1]; }
};

template <class Value>
struct SquareSum : FloatSum<Value> {
  static double lift(InputValues<Value> inputs) { return inputs[0] * inputs[0]; }
};

template <class Value>
struct Variance : Moments<Value> {
  static std::array<Scalar, 1> finish(typename Moments<Value>::Total total, std::int64_t,
                                      const HostNumbers& numbers) {
    return {total.variance(numbers[0])};
  }
};

}  // namespace

HostReducer float_sum_on_cpu(DType dtype) {
  return float_reducer_of<FloatSum>(dtype, KERNELRY_FLOAT_FORM(fold_values, dtype));
}

HostReducer mean_on_cpu(DType dtype) {
  return float_reducer_of<Mean>(dtype, KERNELRY_FLOAT_FORM(fold_values, dtype));
}

HostReducer product_sum_on_cpu(DType dtype) {
  return float_reducer_of<ProductSum>(dtype, KERNELRY_FLOAT_FORM(fold_products, dtype));
}

HostReducer square_sum_on_cpu(DType dtype) {
  return float_reducer_of<SquareSum>(dtype, KERNELRY_FLOAT_FORM(fold_squares, dtype));
}

HostReducer moments_on_cpu(DType dtype) {
  return float_reducer_of<Moments>(dtype, KERNELRY_FLOAT_FORM(fold_moments, dtype));
}

HostReducer var_on_cpu(DType dtype) {
  return float_reducer_of<Variance>(dtype, KERNELRY_FLOAT_FORM(fold_moments, dtype));
}

}  // namespace kernelry
#endif
