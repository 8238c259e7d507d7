#include <cmath>

#include <kernelry/extend/declare.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/resampling.hpp>

#include "ops/resampling/rearrange.hpp"
#include "ops/resampling/volumes.hpp"

namespace kernelry {
namespace {

#include "ops/resampling/pad_plan.kr"

constexpr std::string_view pad_modes = "constant, reflect, replicate, circular";

const Operator& pad_op = declare(
    pad,
    {.name = "pad",
     .family = "resampling",
     .inputs = "x",
     .dtypes = any_dtype,
     .help = "x with value, or by mode its own elements, before and after each dim, the last dim first. A "
             "negative amount removes elements."},
    {{"pad", &PadOptions::pad}, {"value", &PadOptions::value}, {"mode", &PadOptions::mode, pad_modes}});
const Operator& pad_backward_op =
    declare(pad_backward,
            {.name = "pad_backward",
             .family = "resampling",
             .inputs = "g",
             .results = "dx",
             .help = "The gradient of pad."},
            {{"pad", &PadBackwardOptions::pad}, {"mode", &PadBackwardOptions::mode, pad_modes}});

const KernelTemplate repeat_inputs(volume_kernel("resampling", "pad_by_repeating", "pad.kr", word_dtypes));
const KernelTemplate sum_copies(volume_kernel("resampling", "pad_backward", "pad.kr"));

/// What goes before and after each dim of a tensor.
struct Margins {
  Margins(const Call& call, const Integers& amounts, int rank) : axes(amounts.size() / 2) {
    call.check(amounts.size() % 2 == 0 && axes <= rank,
               "pad is {}, and must be pairs, for no more than the {} dims of x", amounts, rank);
    constexpr std::int64_t most = std::int64_t{1} << 60;
    for (const std::int64_t amount : amounts)
      call.check(amount < most && amount > -most, "pad is {}, which is too large", amounts);
    for (int pair = rank - 1; pair >= 0; --pair) {
      before.push_back(pair < axes ? amounts[2 * pair] : 0);
      after.push_back(pair < axes ? amounts[2 * pair + 1] : 0);
    }
  }

  Margins undone() const {
    Margins opposite = *this;
    for (int d = 0; d < before.size(); ++d) opposite.before[d] = -before[d], opposite.after[d] = -after[d];
    return opposite;
  }
  Shape around(Shape shape) const {
    for (int d = 0; d < shape.size(); ++d) shape[d] += before[d] + after[d];
    return shape;
  }

  int axes;
  Shape before;
  Shape after;
};

void pad_with_value(Call& call, const Tensor& x, const Margins& margins, const Scalar& value,
                    const Tensor& out) {
  Rearrangement padded{call.input(x)};
  for (int d = 0; d < x.rank(); ++d) {
    padded.before.push_back(std::max<std::int64_t>(margins.before[d], 0));
    padded.after.push_back(std::max<std::int64_t>(margins.after[d], 0));
    padded.source = padded.source.slice(d, padded.before[d] - margins.before[d],
                                        x.size(d) + margins.after[d] - padded.after[d]);
  }
  const Shape shape = margins.around(x.shape());
  const Tensor& y = is_channels_last(x) && !out ? call.output_like(x, out, shape, x.dtype())
                                                : output_for_images(call, x, out, shape);
  if (padded.source.numel() == 0) {
    full({.shape = shape, .value = value, .dtype = y.dtype(), .out = y});
    return;
  }
  if (const auto number = value_as<double>(value); number != 0 || std::signbit(number))
    padded.fill = full({.shape = 1, .value = value, .dtype = y.dtype(), .device = y.device()});
  rearrange_images(padded, y);
}

/// Checks that the mode can pad an input of that shape.
Padding plan_padding(const Call& call, const Shape& input, const Margins& margins, const auto& options) {
  Padding padding{.mode = call.choice("mode", options.mode)};
  const bool only_cuts = padding.mode == CONSTANT_PAD || padding.mode == CIRCULAR_PAD;
  for (int d = 0; d < input.size(); ++d) {
    const std::int64_t least = std::min(margins.before[d], margins.after[d]);
    call.check(margins.before[d] + margins.after[d] >= -input[d] && (!only_cuts || least >= -input[d]),
               "pad is {}, which removes more than x of shape {} has", *options.pad, input);
  }
  if (padding.mode == CONSTANT_PAD) return padding;
  call.check(margins.axes <= 3, "pad is {}, and mode '{}' takes three pairs at most", *options.pad,
             options.mode);
  for (int a = 3 - margins.axes; a < 3; ++a) {
    const int d = input.size() - 3 + a;
    PadAxis& axis = padding.along[a] = {.before = margins.before[d], .last = input[d] - 1};
    call.check(input[d] > 0, "x has shape {}, so mode '{}' has nothing to repeat", input, options.mode);
    // As in PyTorch, only circular padding cuts before it repeats.
    if (padding.mode == CIRCULAR_PAD) {
      axis.first -= std::min<std::int64_t>(margins.before[d], 0);
      axis.last += std::min<std::int64_t>(margins.after[d], 0);
    }
    const std::int64_t most = axis.last - axis.first + (padding.mode == CIRCULAR_PAD);
    call.check(padding.mode == REPLICATE_PAD || std::max(margins.before[d], margins.after[d]) <= most,
               "pad is {}, and mode '{}' can add {} at most to each end of dim {} of x, whose shape is {}",
               *options.pad, options.mode, most, d, input);
  }
  return padding;
}

}  // namespace

Tensor pad(const Tensor& x, const PadOptions& options) {
  Call call(pad_op, {x}, options);
  const Margins margins(call, *options.pad, x.rank());
  const Padding padding = plan_padding(call, x.shape(), margins, options);
  if (padding.mode == CONSTANT_PAD) {
    pad_with_value(call, x, margins, call.number("value", options.value), options.out);
  } else {
    call.check(value_as<double>(options.value) == 0, "mode is '{}', which takes no value", options.mode);
    const Tensor& y = call.output_like(x, options.out, margins.around(x.shape()), x.dtype());
    pick_elements(repeat_inputs, call.input(x), y, margins.axes, padding);
  }
  return call.finish();
}

Tensor pad_backward(const Tensor& g, const PadBackwardOptions& options) {
  Call call(pad_backward_op, {g}, options);
  const Margins margins(call, *options.pad, g.rank());
  const Shape shape = margins.undone().around(g.shape());
  call.check(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
             "pad is {}, which adds more than g of shape {} has", *options.pad, g.shape());
  const Padding padding = plan_padding(call, shape, margins, options);
  if (padding.mode == CONSTANT_PAD) {
    pad_with_value(call, g, margins.undone(), 0, options.out);
  } else if (const Tensor& dx = call.output_like(g, options.out, shape, g.dtype()); dx.numel() > 0) {
    const VolumeLayout layout(g, dx, margins.axes);
    const Tensor source = layout.read(call.input(g));
    layout.write(dx, [&](const Tensor& target) {
      VolumeLaunch(call.device(), source.shape(), target.shape())(sum_copies, g.dtype(), source, target,
                                                                  padding);
    });
  }
  return call.finish();
}

}  // namespace kernelry
