#include <cmath>

#include <kernelry/extend/declare.hpp>
#include <kernelry/ops/resampling.hpp>

#include "ops/resampling/separable/separable.hpp"

namespace kernelry {
namespace {

template <class Options>
const Operator& declare_interpolation(auto function, Description description, const auto&... first) {
  description.family = "resampling";
  return declare(function, description,
                 {first...,
                  {"size", &Options::size},
                  {"mode", &Options::mode, "nearest, nearest_exact, linear, cubic"},
                  {"align_corners", &Options::align_corners},
                  {"antialias", &Options::antialias},
                  {"scale_d", &Options::scale_d},
                  {"scale_h", &Options::scale_h},
                  {"scale_w", &Options::scale_w}});
}

const Operator& interpolate_op = declare_interpolation<InterpolateOptions>(
    interpolate,
    {.name = "interpolate",
     .inputs = "x",
     .dtypes = floats | DTypeSet{DType::u8},
     .help = "Resizes the last one, two or three dims to size. Only the nearest modes take u8."});
const Operator& interpolate_backward_op = declare_interpolation<InterpolateBackwardOptions>(
    interpolate_backward,
    {.name = "interpolate_backward", .inputs = "g", .results = "dx", .help = "The gradient of interpolate."},
    OptionField("input_shape", &InterpolateBackwardOptions::input_shape));

const KernelTemplate pick_nearest(volume_kernel("resampling", "pick_nearest", "separable/nearest.kr",
                                                word_dtypes));

/// The inputs from one output to the next, as a quotient.
struct Step {
  double inputs;
  double outputs;

  double rounded() const { return inputs / outputs; }
};

Step step_of(const Filter& filter, double scale) {
  const auto inputs = static_cast<double>(filter.input), outputs = static_cast<double>(filter.output);
  if (filter.aligns_corners != 0) return outputs > 1 ? Step{inputs - 1, outputs - 1} : Step{0, 1};
  // Below this, every output lies beyond every input.
  constexpr double least_scale = 0x1p-31;
  return scale > 0 ? Step{1, std::max(scale, least_scale)} : Step{inputs, outputs};
}

/// A long division, which is exact in doubles.
void set_half_step(Filter& filter, Step step) {
  double rest = std::fmod(step.inputs / 2, step.outputs);
  filter.half_step_whole = std::llround((step.inputs / 2 - rest) / step.outputs);
  for (int bit = 63; bit >= 0; --bit) {
    filter.half_step_fraction |= u64{2 * rest >= step.outputs} << bit;
    rest = std::fmod(2 * rest, step.outputs);
  }
  // Rounded up, so that a whole place is not taken for the end of the pixel before it.
  if (rest > 0) ++filter.half_step_fraction;
}

/// Completes a filter that has its sizes and its modes. A scale of 0 leaves the step to the sizes.
Filter with_step(Filter filter, double scale) {
  const bool keeps_size = filter.input == filter.output;
  // As in PyTorch, only the plain cubic filter maps an axis that keeps its size.
  if (keeps_size && (filter.kind != CUBIC_FILTER || filter.antialiases != 0)) scale = 0;
  set_half_step(filter, step_of(filter, scale));
  const double step = step_of(filter, scale).rounded();
  filter.nearest_step =
      scale > 0 ? static_cast<f32>(step) : static_cast<f32>(filter.input) / static_cast<f32>(filter.output);
  const double reach =
      (filter.kind == CUBIC_FILTER ? 2 : 1) * (filter.antialiases != 0 ? std::max(step, 1.0) : 1);
  // One more at each end allows for the kernel's rounding.
  const auto widest_span = static_cast<index_t>(
      std::min(2 * std::ceil(reach * (1 + 0x1p-20)) + 2, static_cast<double>(filter.input)));
  filter.taps = keeps_size && (step == 1 || filter.input == 1) ? 0
                : filter.kind < LINEAR_FILTER                  ? 1
                                                               : widest_span;
  return filter;
}

class Interpolation {
public:
  Interpolation(const Call& call, const Shape& input, const auto& options)
      : shape(resized_shape(call, input, *options.size, 1)),
        axes(options.size->size()),
        kind_(call.choice("mode", options.mode)) {
    call.check(!is_nearest() || !(options.align_corners || options.antialias),
               "mode is '{}', which takes neither align_corners nor antialias", options.mode);
    const std::array scales{options.scale_d, options.scale_h, options.scale_w};
    for (int a = 0; a < 3; ++a) {
      call.check(a >= 3 - axes || !scales[a], "scale_{} is set, and size is {}, which has no such dim",
                 std::string(1, "dhw"[a]), *options.size);
      const Filter sizes{.input = volume_of(input, axes)[a],
                         .output = volume_of(shape, axes)[a],
                         .kind = kind_,
                         .aligns_corners = options.align_corners,
                         .antialiases = options.antialias};
      filters.along[a] = with_step(sizes, scales[a].value_or(0));
      follows_sizes_ &= step_of(sizes, scales[a].value_or(0)).rounded() == step_of(sizes, 0).rounded();
    }
  }

  bool is_nearest() const { return kind_ < LINEAR_FILTER; }
  /// Whether upsample_bilinear2d does it, which takes one pass.
  bool is_bilinear() const {
    return is_of_images() && kind_ == LINEAR_FILTER && filters.along[2].antialiases == 0;
  }
  /// The scale at which upsample_nearest2d does it, if any. Other factors than powers of two round in f32.
  std::optional<Integers> repeats() const {
    const auto factor = [&](int a) {
      const Filter& filter = filters.along[a];
      return filter.output % filter.input == 0 ? filter.output / filter.input : 0;
    };
    const bool fits =
        std::has_single_bit<std::uint64_t>(factor(1)) && std::has_single_bit<std::uint64_t>(factor(2));
    return is_of_images() && is_nearest() && fits ? std::optional(Integers{factor(1), factor(2)})
                                                  : std::nullopt;
  }

  Shape shape;
  int axes;
  Filters filters{};

private:
  bool is_of_images() const {
    constexpr std::int64_t longest_side = 1 << 23;
    return axes == 2 && follows_sizes_ &&
           std::max(filters.along[1].output, filters.along[2].output) <= longest_side;
  }

  int kind_;
  bool follows_sizes_ = true;
};

}  // namespace

Tensor interpolate(const Tensor& x, const InterpolateOptions& options) {
  Call call(interpolate_op, {x}, options);
  const Interpolation plan(call, x.shape(), options);
  if (x.dtype() == DType::u8 && !plan.is_nearest())
    call.raise(ErrorCode::unsupported_dtype,
               "x is u8, which only the nearest modes take: convert it with `cast`");
  const Tensor& y = call.output_like(x, options.out, plan.shape, x.dtype());
  if (const std::optional<Integers> scale = plan.repeats()) {
    upsample_nearest2d(call.input(x), {.scale = *scale, .out = y});
  } else if (plan.is_nearest()) {
    pick_elements(pick_nearest, call.input(x), y, plan.axes, plan.filters);
  } else if (plan.is_bilinear()) {
    upsample_bilinear2d(call.input(x),
                        {.size = options.size, .align_corners = options.align_corners, .out = y});
  } else {
    apply_filters(call, plan.filters, plan.axes, Direction::forward, call.input(x), y);
  }
  return call.finish();
}

Tensor interpolate_backward(const Tensor& g, const InterpolateBackwardOptions& options) {
  Call call(interpolate_backward_op, {g}, options);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const Interpolation plan(call, shape, options);
  call.check_shape(g, plan.shape);
  const Tensor& dx = call.output_like(g, options.out, shape, g.dtype());
  if (const std::optional<Integers> scale = plan.repeats()) {
    upsample_nearest2d_backward(call.input(g), {.scale = *scale, .out = dx});
  } else if (plan.is_bilinear() && g.is_contiguous()) {
    upsample_bilinear2d_backward(call.input(g),
                                 {.align_corners = options.align_corners, .input_shape = shape, .out = dx});
  } else {
    apply_filters(call, plan.filters, plan.axes, Direction::backward, call.input(g), dx);
  }
  return call.finish();
}

}  // namespace kernelry
