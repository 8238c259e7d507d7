#include <kernelry/extend/cpu/sums.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engines/reduction/sums_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

template <class Real>
const Real* input_of(const HostStretch& stretch, int input) {
  return static_cast<const Real*>(stretch.inputs[input]);
}

template <class Real>
ReadAhead<Real> first_input_of(const HostStretch& stretch) {
  return {input_of<Real>(stretch, 0), stretch.length};
}

template <class Real>
void fold_values(void* total, const HostStretch& stretch) {
  const auto value = [](auto x) HWY_ATTR { return x; };
  add_total<FloatSum<Real>>(total, sum_of(stretch.length, value, first_input_of<Real>(stretch)));
}

template <class Real>
void fold_mean(void* total, const HostStretch& stretch) {
  constexpr Real shrink = Mean<Real>::shrink;
  const auto value = [](auto x) HWY_ATTR { return x; };
  const auto shrunk = [](auto x) HWY_ATTR { return x * splat(shrink); };
  const double plain = sum_of(stretch.length, value, first_input_of<Real>(stretch));
  add_total<Mean<Real>>(
      total, {plain, std::isfinite(plain) ? plain * shrink
                                          : sum_of(stretch.length, shrunk, input_of<Real>(stretch, 0))});
}

template <class Real>
void fold_value_columns(void* totals, const HostStretch& stretch) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<Real, decltype(d)> narrow;
  const Real* x = input_of<Real>(stretch, 0);
  auto* sums = static_cast<double*>(totals);
  const std::int64_t length = stretch.length;
  std::int64_t i = 0;
  if constexpr (std::is_same_v<Real, float>) {
    for (; i + lanes<double> <= length; i += lanes<double>) {
      prefetch(x + i, 4096);
      hn::StoreU(load(sums + i) + hn::PromoteTo(d, hn::LoadU(narrow, x + i)), d, sums + i);
    }
  }
  for (; i < length; ++i) sums[i] += x[i];
}

template <class Real>
void fold_products(void* total, const HostStretch& stretch) {
  const auto product = [](auto a, auto b) HWY_ATTR { return a * b; };
  add_total<FloatSum<Real>>(
      total, sum_of(stretch.length, product, first_input_of<Real>(stretch), input_of<Real>(stretch, 1)));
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
  const double squares = sum_of(stretch.length, square, first_input_of<Real>(stretch)) - gaps * gaps / count;
  if (std::isfinite(squares))
    return add_total<Moments<Real>>(
        total, {count, typename Moments<Real>::Wide{rounded} + gaps / count, std::max(squares, 0.0)});
  // A sum may have overflowed where the moments do not.
  for (std::int64_t i = 0; i < stretch.length; ++i) add_total<Moments<Real>>(total, {1, x[i], 0});
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {
namespace {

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
  HostReducer reducer = float_reducer_of<FloatSum>(dtype, KERNELRY_FLOAT_FORM(fold_values, dtype));
  reducer.fold_columns = KERNELRY_FLOAT_FORM(fold_value_columns, dtype);
  return reducer;
}

HostReducer mean_on_cpu(DType dtype) {
  return float_reducer_of<Mean>(dtype, KERNELRY_FLOAT_FORM(fold_mean, dtype));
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
