// Each lane of a vector holds another line, so a butterfly needs no shuffles.
#include <complex>
#include <memory>
#include <numbers>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>
#include "ops/fft/plan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/fft/fft_cpu.cpp"
#include <kernelry/extend/cpu/simd.hpp>

#include <hwy/foreach_target.h>

#include <kernelry/extend/cpu/vectors-inl.hpp>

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

template <class Real>
HWY_INLINE void butterfly_of_four(const Points<Real>& a, const Points<Real>& b, const Points<Real>& c,
                                  const Points<Real>& d, Points<Real>* y, int span) {
  const Points<Real> turned = (b - d).times_minus_i();
  y[0] = (a + c) + (b + d);
  y[span] = (a - c) + turned;
  y[2 * span] = (a + c) - (b + d);
  y[3 * span] = (a - c) - turned;
}

/// `roots` are those of an odd radix.
template <class Real>
HWY_INLINE void butterfly(int radix, const Points<Real>* v, const std::complex<Real>* roots, Points<Real>* y,
                          int span) {
  if (radix == 2) {
    y[0] = v[0] + v[1];
    y[span] = v[0] - v[1];
  } else if (radix == 4) {
    butterfly_of_four(v[0], v[1], v[2], v[3], y, span);
  } else if (radix == 8) {
    constexpr Real half_root = std::numbers::sqrt2_v<Real> / 2;
    const Points<Real> second = v[1] - v[5];
    const Points<Real> fourth = v[3] - v[7];
    butterfly_of_four(v[0] + v[4], v[1] + v[5], v[2] + v[6], v[3] + v[7], y, 2 * span);
    butterfly_of_four(v[0] - v[4], (second.times_minus_i() + second) * half_root,
                      (v[2] - v[6]).times_minus_i(), (fourth.times_minus_i() - fourth) * half_root, y + span,
                      2 * span);
  } else {
    Points<Real> total = v[0];
    HWY_UNROLL(2)
    for (int k = 1; k <= radix / 2; ++k) {
      total = total + (v[k] + v[radix - k]);
      Points<Real> even = v[0];
      Points<Real> odd{splat<Real>(0), splat<Real>(0)};
      HWY_UNROLL(2)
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
      HWY_UNROLL(8)
      for (int r = 1; r < radix; ++r) v[r] = x[first + k + r * apart] * twiddles[r * span + k];
      butterfly(radix, v, roots, y + first * radix + k, span);
    }
  }
}

template <class Real>
auto stage_of(std::int64_t radix) {
  switch (radix) {
    case 2: return run_stage<2, Real>;
    case 3: return run_stage<3, Real>;
    case 4: return run_stage<4, Real>;
    case 5: return run_stage<5, Real>;
    case 8: return run_stage<8, Real>;
    default: return run_stage<0, Real>;
  }
}

/// Each round parts the even lanes from the odd ones.
template <class Real>
HWY_INLINE void transpose(std::array<Vector<Real>, lanes<Real>>& rows) {
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<Real> d;
  HWY_UNROLL(4)
  for (int width = 1; width < lanes<Real>; width *= 2) {
    const auto before = rows;
    HWY_UNROLL(8)
    for (int i = 0; i < lanes<Real> / 2; ++i) {
      rows[i] = hn::ConcatEven(d, before[2 * i + 1], before[2 * i]);
      rows[lanes<Real> / 2 + i] = hn::ConcatOdd(d, before[2 * i + 1], before[2 * i]);
    }
  }
#else
  static_cast<void>(rows);
#endif
}

enum Direction { reading, writing };

/// Moves as many lines as a vector has lanes between x and the points, or between the points and y.
template <class Real, Direction direction>
class LineMover {
public:
  /// The last line fills the lanes that are left over.
  LineMover(const FftPass& pass, std::int64_t first_line)
      : length_(pass.plan.length), step_(2 * pass.walk.run_stride(direction)) {
    for (int line = 0; line < lanes<Real>; ++line) {
      const Place place =
          pass.walk.advanced({}, pass.lines, std::min(first_line + line, pass.lines.count - 1));
      starts_[line] = static_cast<Real*>(element_address(pass.operands[direction], place[direction]));
      are_adjacent_ = are_adjacent_ && starts_[line] - starts_[0] == 2 * line;
    }
  }

  void move(Points<Real>* points) const {
    if (are_adjacent_) return move_columns(points);
    auto* parts = reinterpret_cast<Real*>(points);
    int part = 0;
    for (; step_ == 2 && part + lanes<Real> <= 2 * length_; part += lanes<Real>) move_square(part, parts);
    for (; part < 2 * length_; ++part) {
      for (int line = 0; line < lanes<Real>; ++line) {
        Real& value = starts_[line][part / 2 * step_ + part % 2];
        Real& held = parts[part * lanes<Real> + line];
        (direction == reading ? held : value) = direction == reading ? value : held;
      }
    }
  }

private:
  void move_columns(Points<Real>* points) const {
    const hn::ScalableTag<Real> d;
    // The hardware does not foresee steps from page to page.
    constexpr int ahead = 16;
    for (int i = 0; i < length_; ++i) {
      const Real* later = starts_[0] + std::min(i + ahead, length_ - 1) * step_;
      for (const std::int64_t part : {std::int64_t{0}, lanes<Real>, 2 * lanes<Real> - 1})
        prefetch<2, direction == writing>(later + part);
      if constexpr (direction == reading) {
        hn::LoadInterleaved2(d, starts_[0] + i * step_, points[i].re, points[i].im);
      } else {
        hn::StoreInterleaved2(points[i].re, points[i].im, d, starts_[0] + i * step_);
      }
    }
  }

  HWY_INLINE void move_square(int first, Real* parts) const {
    const auto held = [&](int i) { return parts + (first + i) * lanes<Real>; };
    std::array<Vector<Real>, lanes<Real>> rows;
    HWY_UNROLL(16)
    for (int i = 0; i < lanes<Real>; ++i) rows[i] = load(direction == reading ? starts_[i] + first : held(i));
    transpose<Real>(rows);
    HWY_UNROLL(16)
    for (int i = 0; i < lanes<Real>; ++i)
      hn::StoreU(rows[i], hn::ScalableTag<Real>(), direction == reading ? held(i) : starts_[i] + first);
  }

  int length_;
  std::int64_t step_;
  std::array<Real*, lanes<Real>> starts_;
  bool are_adjacent_ = true;
};

template <class Real>
void transform_lines(const FftPass& pass, std::int64_t first_tile, std::int64_t last_tile) {
  const int length = pass.plan.length;
  const auto storage = std::make_unique_for_overwrite<Real[]>(2 * lanes<Real> * (2 * length + 1));
  auto* x = reinterpret_cast<Points<Real>*>(
      round_up(reinterpret_cast<std::uintptr_t>(storage.get()), sizeof(Vector<Real>)));
  Points<Real>* y = x + length;
  for (std::int64_t line = first_tile * lanes<Real>; line < last_tile * lanes<Real>; line += lanes<Real>) {
    LineMover<Real, reading>(pass, line).move(x);
    const auto* twiddles = pass.plan.twiddles.data<std::complex<Real>>();
    int span = 1;
    for (const std::int64_t radix : pass.plan.radices) {
      stage_of<Real>(radix)(radix, length, span, twiddles, x, y);
      std::swap(x, y);
      twiddles += span *= radix;
    }
    // The inverse is the transform, backwards from its first point.
    if (pass.inverse) {
      for (int i = 0; i < length; ++i) y[i] = x[i == 0 ? 0 : length - i] * (Real{1} / length);
    }
    LineMover<Real, writing>(pass, line).move(pass.inverse ? y : x);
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
