#include <cmath>
#include <numbers>
#include <random>

#include "compiler/kernels.hpp"
#include "core/format.hpp"

namespace kernelry {
namespace {

using Math = DeviceTest;
using Exact = long double;

/// The angle as whole quarter turns and a rest of at most an eighth of a turn, by long multiplication with 2
/// / pi.
std::pair<int, Exact> in_quarter_turns(double angle) {
  constexpr std::string_view two_over_pi =
      "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921cfe1d"
      "eb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b"
      "5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b";
  const auto digit_of_factor = [&](int place) {
    if (place < 1) return 0;
    const char digit = two_over_pi[place - 1];
    return digit < 'a' ? digit - '0' : digit - 'a' + 10;
  };
  const int units_place = (std::ilogb(angle) - 52) >> 2;
  const auto whole = static_cast<std::uint64_t>(std::ldexp(angle, -4 * units_place));
  std::uint64_t sum = 0;
  Exact past = 0, short_of = 0;
  for (int place = units_place + 48; place > units_place; --place, sum /= 16) {
    sum += whole * digit_of_factor(place);
    past = (past + sum % 16) / 16;
    short_of = (short_of + (15 - sum % 16)) / 16;
  }
  const int turns = static_cast<int>((sum + whole * digit_of_factor(units_place)) % 4);
  constexpr Exact quarter = std::numbers::pi_v<Exact> / 2;
  return past < short_of ? std::pair(turns, past * quarter) : std::pair(turns + 1, -short_of * quarter);
}

/// mingw-w64 leaves these to the x87, which knows too few digits of pi.
std::pair<Exact, Exact> sine_and_cosine(Exact x) {
  constexpr bool is_x87 = std::numeric_limits<Exact>::digits == 64;
  if (!is_x87 || !std::isfinite(x) || std::abs(x) < 0.75) return {std::sin(x), std::cos(x)};
  const auto [turns, rest] = in_quarter_turns(static_cast<double>(std::abs(x)));
  const Exact sines[] = {std::sin(rest), std::cos(rest), -std::sin(rest), -std::cos(rest)};
  return {x < 0 ? -sines[turns % 4] : sines[turns % 4], sines[(turns + 1) % 4]};
}

Exact tangent(Exact x, Exact) {
  const auto [sine, cosine] = sine_and_cosine(x);
  return sine / cosine;
}

struct Function {
  std::string_view call;
  /// The bound that docs/dialect.md states.
  double ulps;
  Exact (*exact)(Exact x, Exact y);
};

#define OF_ONE(name, ulps)                                         \
  {                                                                \
#name "(x)", ulps, [](Exact x, Exact) { return std::name(x); } \
  }
#define OF_TWO(name, ulps)                                                 \
  {                                                                        \
#name "(x, y)", ulps, [](Exact x, Exact y) { return std::name(x, y); } \
  }

const std::vector<Function> functions{
    OF_ONE(floor, 0),
    OF_ONE(ceil, 0),
    OF_ONE(trunc, 0),
    OF_ONE(round, 0),
    OF_ONE(rint, 0),
    OF_ONE(fabs, 0),
    OF_TWO(fmod, 0),
    OF_TWO(copysign, 0),
    OF_TWO(fmin, 0),
    OF_TWO(fmax, 0),
    {"max(x, y)", 0, [](Exact x, Exact y) { return std::isnan(x) || std::isnan(y) ? NAN : std::fmax(x, y); }},
    {"ldexp(x, i % 601 - 300)", 0, nullptr},
    {"isnan(x) + 2 * isinf(x) + 4 * isfinite(x)", 0,
     [](Exact x, Exact) -> Exact { return std::isnan(x)   ? 1
                                          : std::isinf(x) ? 2
                                                          : 4; }},
    {"rsqrt(x)", 3, [](Exact x, Exact) { return 1 / std::sqrt(x); }},
    {"exp10(x)", 3, [](Exact x, Exact) { return std::pow(10.L, x); }},
    OF_ONE(sqrt, 3),
    OF_ONE(cbrt, 3),
    OF_ONE(exp, 3),
    OF_ONE(exp2, 3),
    OF_ONE(expm1, 3),
    OF_ONE(log, 3),
    OF_ONE(log2, 3),
    OF_ONE(log10, 3),
    OF_ONE(log1p, 3),
    {"sin(x)", 4, [](Exact x, Exact) { return sine_and_cosine(x).first; }},
    {"cos(x)", 4, [](Exact x, Exact) { return sine_and_cosine(x).second; }},
    OF_TWO(hypot, 4),
    OF_ONE(sinh, 4),
    OF_ONE(cosh, 4),
    OF_ONE(asinh, 4),
    OF_ONE(acosh, 4),
    OF_ONE(erf, 4),
    {"tan(x)", 6, tangent},
    OF_ONE(asin, 6),
    OF_ONE(acos, 6),
    OF_ONE(atan, 6),
    OF_TWO(atan2, 6),
    OF_ONE(tanh, 6),
    OF_ONE(atanh, 6),
    OF_ONE(erfc, 16),
    OF_TWO(pow, 16)};

/// Every pair of the special values, then random ones at several scales.
template <class T>
std::pair<std::vector<T>, std::vector<T>> sample_arguments(std::size_t count) {
  using Range = std::numeric_limits<T>;
  std::vector<T> special{NAN};
  for (const T value : {T(0), T(0.5), T(1), T(1.5), T(2), T(2.5), T(3), T(1e-8), T(100), T(std::numbers::pi),
                        T(89), T(710), T(1e22), Range::min(), Range::max(), Range::infinity()}) {
    special.insert(special.end(), {value, -value});
  }
  std::vector<T> x, y;
  for (const T first : special) {
    x.insert(x.end(), special.size(), first);
    y.insert(y.end(), special.begin(), special.end());
  }
  std::mt19937_64 random(1);
  const auto draw = [&]() -> T {
    const double unit = std::uniform_real_distribution<>(-1, 1)(random);
    const double scales[] = {1, 1, 4, 12, 110, 750, 1e4, 1e7, std::exp2(unit * 30)};
    const std::size_t kind = random() % (std::size(scales) + 1);
    const int exponent = static_cast<int>(random() % (2 * Range::max_exponent - 4)) + Range::min_exponent;
    return kind < std::size(scales) ? unit * scales[kind]
                                    : std::ldexp(unit + std::copysign(1, unit), exponent);
  };
  while (x.size() < count) {
    x.push_back(draw());
    y.push_back(random() % 4 == 0 ? std::round(draw()) : draw());
  }
  return {x, y};
}

template <class T>
double error_in_ulps(T actual, Exact exact, bool may_flush, bool zero_is_signed) {
  using Range = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) == std::isnan(actual) ? 0 : INFINITY;
  if (exact == 0 && zero_is_signed && std::signbit(exact) != std::signbit(actual)) return INFINITY;
  if (actual == static_cast<T>(exact) && std::isinf(actual)) return 0;
  if (may_flush && actual == 0 && std::abs(exact) <= Range::min() * (1 + 4 * Range::epsilon())) return 0;
  // Infinity is one step past the largest number.
  const Exact reached =
      std::isinf(actual) ? std::copysign(std::ldexp(1.L, Range::max_exponent), actual) : actual;
  const int exponent =
      std::max(exact == 0 ? Range::min_exponent - 1 : std::ilogb(exact), Range::min_exponent - 1);
  const Exact nearest = std::abs(exact) < Range::min() ? static_cast<T>(exact) : exact;
  return static_cast<double>(std::abs(reached - nearest) /
                             std::ldexp(Exact{Range::epsilon()}, std::min(exponent, Range::max_exponent)));
}

template <class T>
void expect_accuracy(Device device) {
  constexpr int count = 1 << 15;
  std::string body;
  for (const Function& function : functions)
    body += formatted("results[i + {}] = {};\n", (&function - functions.data()) * count, function.call);
  const auto [x, y] = sample_arguments<T>(count);
  const auto results = results_of<T>(device,
                                     {.source = "kernel math(out T results[], in T xs[], in T ys[]) { i32 i "
                                                "= global_id(0); T x = xs[i], y = ys[i];\n" +
                                                body + "}"},
                                     count * functions.size(), Groups{count / 256}, Tensor::from(x, device),
                                     Tensor::from(y, device));

  auto result = results.begin();
  for (const Function& function : functions) {
    // C leaves the sign of the lesser of two zeros open.
    const bool zero_is_signed =
        function.call.find("min") == std::string::npos && function.call.find("max") == std::string::npos;
    double worst = 0;
    std::string where;
    for (int i = 0; i < count; ++i, ++result) {
      const Exact exact =
          function.exact ? function.exact(x[i], y[i]) : std::ldexp(Exact{x[i]}, i % 601 - 300);
      const double error = error_in_ulps(*result, exact, device.backend() == Backend::vulkan, zero_is_signed);
      if (error <= worst) continue;
      worst = error;
      where = formatted("x = {}, y = {} gives {}, not {}", x[i], y[i], *result, static_cast<T>(exact));
    }
    EXPECT_LE(worst, function.ulps) << function.call << ": " << where;
    testing::Test::RecordProperty(std::string(function.call.substr(0, function.call.find('('))),
                                  formatted("{:.1f}", worst));
  }
}

TEST_P(Math, F32IsWithinItsBounds) { expect_accuracy<float>(device()); }

TEST_P(Math, F64IsWithinItsBounds) {
  if (!device().supports(DType::f64)) GTEST_SKIP() << "no f64";
  expect_accuracy<double>(device());
}

TEST_P(Math, FastFormsAreWithinTheirBounds) {
  constexpr int count = 1 << 13;
  std::vector<float> x(count);
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(i - 0.5 * count + 0.3) / 50;
  const auto results = results_of<float>(device(), {.source = R"(
    kernel fast(out f32 results[], in f32 x[]) {
      const index_t i = global_id(0);
      results[3 * i] = fast_exp2(x[i]), results[3 * i + 1] = fast_exp(x[i]);
      results[3 * i + 2] = fast_divide(x[0], x[i]);
    })"},
                                         3 * x.size(), Groups{count / 256}, Tensor::from(x, device()));
  auto result = results.begin();
  for (const Exact value : x) {
    ASSERT_LE(error_in_ulps(*result++, std::exp2(value), true, true), 3) << value;
    ASSERT_LE(error_in_ulps(*result++, std::exp(value), true, true), 3 + 2 * std::abs(value)) << value;
    ASSERT_LE(error_in_ulps(*result++, x[0] / value, true, true), 3) << value;
  }
}

KERNELRY_TEST_ON_EVERY_DEVICE(Math);

}  // namespace
}  // namespace kernelry
