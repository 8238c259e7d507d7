// Each lane of a vector holds another line, so a butterfly needs no shuffles.
#include <complex>
#include <numbers>
#include <vector>

#include "backends/cpu/parallel.hpp"
#include "core/arithmetic.hpp"
#include "ops/engines/host_blocks.hpp"
#include "ops/fft/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/fft/fft_cpu.cpp"
#include "core/simd.hpp"

#include <hwy/foreach_target.h>

#include "ops/engines/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kernelry::HWY_NAMESPACE {

/// One point of several lines.
template <class Real>
struct Points {
  HWY_INLINE Points operator+(const Points& other) const { return {re + other.re, im + other.im}; }
  HWY_INLINE Points operator-(const Points& other) const { return {re - other.re, im - other.im}; }
  HWY_INLINE Points operator*(Real factor) const { return {re * splat(factor), im * splat(factor)}; }
  HWY_INLINE Points operator*(std::complex<Real> factor) const {
    return *this * factor.real() - times_minus_i() * factor.imag();
  }
  HWY_INLINE Points times_minus_i() const { return {im, hn::Neg(re)}; }

  Vector<Real> re;
  Vector<Real> im;
};

/// `roots` are those of an odd radix.
template <class Real>
HWY_INLINE void butterfly(int radix, const Points<Real>* v, const std::complex<Real>* roots, Points<Real>* y,
                          int span) {
  if (radix == 2) {
    y[0] = v[0] + v[1];
    y[span] = v[0] - v[1];
  } else if (radix == 4) {
    const Points<Real> turned = (v[1] - v[3]).times_minus_i();
    y[0] = (v[0] + v[2]) + (v[1] + v[3]);
    y[span] = (v[0] - v[2]) + turned;
    y[2 * span] = (v[0] + v[2]) - (v[1] + v[3]);
    y[3 * span] = (v[0] - v[2]) - turned;
  } else {
    Points<Real> total = v[0];
    for (int k = 1; k <= radix / 2; ++k) {
      total = total + (v[k] + v[radix - k]);
      Points<Real> even = v[0];
      Points<Real> odd{splat<Real>(0), splat<Real>(0)};
      for (int j = 1; j <= radix / 2; ++j) {
        even = even + (v[j] + v[radix - j]) * roots[j * k % radix].real();
        odd = odd + (v[j] - v[radix - j]) * roots[j * k % radix].imag();
      }
      y[k * span] = even + odd.times_minus_i();
      y[(radix - k) * span] = even - odd.times_minus_i();
    }
    y[0] = total;
  }
}

/// A fixed radix of 0 stands for any.
template <int fixed_radix, class Real>
void run_stage(int any_radix, int length, int span, const std::complex<Real>* twiddles, const Points<Real>* x,
               Points<Real>* y) {
  const int radix = fixed_radix != 0 ? fixed_radix : any_radix;
  std::complex<Real> roots[largest_prime_radix];
  for (int k = 0; k < radix && radix % 2 == 1; ++k)
    roots[k] = std::polar(1.0, 2 * std::numbers::pi * k / radix);
  const int apart = length / radix;
  for (int first = 0; first < apart; first += span) {
    for (int k = 0; k < span; ++k) {
      Points<Real> v[fixed_radix != 0 ? fixed_radix : largest_prime_radix];
      v[0] = x[first + k];
      HWY_UNROLL(5)
      for (int r = 1; r < radix; ++r) v[r] = x[first + k + r * apart] * twiddles[r * span + k];
      butterfly(radix, v, roots, y + first * radix + k, span);
    }
  }
}

/// Calls move(a point's real part in the tensor, its real part among the points), in the order of memory.
template <class Real, class Move>
HWY_INLINE void for_each_point(const FftPass& pass, int operand, std::int64_t first_line, int count,
                               Points<Real>* points, Move move) {
  std::array<Real*, lanes<Real>> starts{};
  for (int line = 0; line < count; ++line) {
    const std::int64_t offset = pass.walk.advanced({}, pass.lines, first_line + line)[operand];
    starts[line] = static_cast<Real*>(element_address(pass.operands[operand], offset));
  }
  const std::int64_t step = 2 * pass.walk.run_stride(operand);
  const int length = pass.plan.length;
  constexpr int block = 8;
  for (int first = 0; first < length; first += block) {
    const int last = std::min(first + block, length);
    for (int line = 0; line < count; ++line) {
      for (int i = first; i < last; ++i)
        move(starts[line] + i * step, reinterpret_cast<Real*>(points + i) + line);
    }
  }
}

template <class Real>
void transform_lines(const FftPass& pass, std::int64_t first_tile, std::int64_t last_tile) {
  const int length = pass.plan.length;
  const Real sign = pass.inverse ? -1 : 1;
  const Real scale = pass.inverse ? Real{1} / length : 1;
  const auto storage = std::make_unique<Real[]>(2 * lanes<Real> * (2 * length + 1));
  auto* x = reinterpret_cast<Points<Real>*>(
      round_up(reinterpret_cast<std::uintptr_t>(storage.get()), sizeof(Vector<Real>)));
  Points<Real>* y = x + length;
  for (std::int64_t line = first_tile * lanes<Real>; line < last_tile * lanes<Real>; line += lanes<Real>) {
    const int count = std::min(lanes<Real>, pass.lines.count - line);
    for_each_point(pass, 0, line, count, x, [sign](const Real* value, Real* point) {
      point[0] = value[0];
      point[lanes<Real>] = value[1] * sign;
    });
    const auto* twiddles = pass.plan.twiddles.data<std::complex<Real>>();
    int span = 1;
    for (const std::int64_t radix : pass.plan.radices) {
      constexpr std::array stages{run_stage<2, Real>, run_stage<3, Real>, run_stage<4, Real>,
                                  run_stage<5, Real>};
      (radix <= 5 ? stages[radix - 2] : run_stage<0, Real>)(radix, length, span, twiddles, x, y);
      std::swap(x, y);
      twiddles += span *= radix;
    }
    for_each_point(pass, 1, line, count, x, [=](Real* value, const Real* point) {
      value[0] = point[0] * scale;
      value[1] = point[lanes<Real>] * (sign * scale);
    });
  }
}

template <class Real>
void run_pass(const FftPass& pass) {
  const auto run_tiles = [&](std::int64_t first, std::int64_t last) {
    transform_lines<Real>(pass, first, last);
  };
  cpu::parallel_for(ceil_div(pass.lines.count, lanes<Real>),
                    ceil_div(elements_per_task, pass.plan.length * lanes<Real>), std::cref(run_tiles));
}

}  // namespace kernelry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelry {

void run_fft_on_cpu(const FftPass& pass) {
  KERNELRY_FLOAT_FORM(run_pass, pass.plan.twiddles.dtype() == DType::c64 ? DType::f64 : DType::f32)(pass);
}

}  // namespace kernelry
#endif
