#include <kernelry/ops/pooling.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/window.hpp>

namespace kernelry {
namespace {

template <class Options>
const Operator& declare_pool(auto function, Description description, const auto&... more) {
  description.family = "pooling";
  return declare(function, description,
                 {{"kernel_size", &Options::kernel_size},
                  {"stride", &Options::stride},
                  {"padding", &Options::padding},
                  {"ceil_mode", &Options::ceil_mode},
                  more...});
}

const Operator& declare_max(auto function, std::string_view name) {
  return declare_pool<MaxPoolOptions>(
      function,
      {.name = name, .inputs = "x", .help = "The greatest value of each window. A NaN is the greatest."},
      OptionField("dilation", &MaxPoolOptions::dilation));
}

const Operator& declare_max_with_indices(auto function, std::string_view name) {
  return declare_pool<MaxPoolWithIndicesOptions>(
      function,
      {.name = name,
       .inputs = "x",
       .results = "y, indices",
       .help = "The greatest value of each window, and the first one's flat offset in its plane or volume."},
      OptionField("dilation", &MaxPoolWithIndicesOptions::dilation));
}

const Operator& declare_max_backward(auto function, std::string_view name) {
  return declare_pool<MaxPoolBackwardOptions>(
      function,
      {.name = name,
       .inputs = "g, index indices",
       .results = "dx",
       .help = "The gradient of max pooling, from its indices. One that is outside its own window is out of "
               "range."},
      OptionField("dilation", &MaxPoolBackwardOptions::dilation),
      OptionField("input_shape", &MaxPoolBackwardOptions::input_shape));
}

const Operator& declare_avg(auto function, std::string_view name) {
  return declare_pool<AvgPoolOptions>(function,
                                      {.name = name, .inputs = "x", .help = "The mean of each window."},
                                      OptionField("count_include_pad", &AvgPoolOptions::count_include_pad));
}

const Operator& declare_avg_backward(auto function, std::string_view name) {
  return declare_pool<AvgPoolBackwardOptions>(
      function, {.name = name, .inputs = "g", .results = "dx", .help = "The gradient of average pooling."},
      OptionField("count_include_pad", &AvgPoolBackwardOptions::count_include_pad),
      OptionField("input_shape", &AvgPoolBackwardOptions::input_shape));
}

const Operator& max2d_op = declare_max(max_pool2d, "max_pool2d");
const Operator& max3d_op = declare_max(max_pool3d, "max_pool3d");
const Operator& indexed2d_op = declare_max_with_indices(max_pool2d_with_indices, "max_pool2d_with_indices");
const Operator& indexed3d_op = declare_max_with_indices(max_pool3d_with_indices, "max_pool3d_with_indices");
const Operator& max2d_backward_op = declare_max_backward(max_pool2d_backward, "max_pool2d_backward");
const Operator& max3d_backward_op = declare_max_backward(max_pool3d_backward, "max_pool3d_backward");
const Operator& avg2d_op = declare_avg(avg_pool2d, "avg_pool2d");
const Operator& avg3d_op = declare_avg(avg_pool3d, "avg_pool3d");
const Operator& avg2d_backward_op = declare_avg_backward(avg_pool2d_backward, "avg_pool2d_backward");
const Operator& avg3d_backward_op = declare_avg_backward(avg_pool3d_backward, "avg_pool3d_backward");

void check_padding(const Call& call, const WindowAxis& axis) {
  call.check(2 * axis.padding <= axis.taps,
             "padding is {}, and must be at most half of kernel_size, which is {}", axis.padding, axis.taps);
  if (axis.dilation <= axis.input) return;
  for (std::int64_t i = 0; i < axis.output && axis.read_by(i, 0) < 0; ++i) {
    call.check(axis.read_by(i, ceil_div(-axis.read_by(i, 0), axis.dilation)) < axis.input,
               "dilation is {}, so a window holds only padding", axis.dilation);
  }
}

Window pool_window(const Call& call, int rank, const Shape& input, const auto& options) {
  call.check_size(input, call.dtype());
  const auto taps = per_axis(call, "kernel_size", *options.kernel_size, rank, 1);
  WindowAttributes attributes{options.stride.size() > 0 ? options.stride : *options.kernel_size,
                              options.padding};
  if constexpr (requires { options.dilation; }) attributes.dilation = options.dilation;
  Window window = make_window(call, rank, input, Shape(taps), attributes);
  count_outputs(call, window, options.ceil_mode);
  for (int a = 0; a < 3; ++a) {
    WindowAxis& axis = window[a];
    check_padding(call, axis);
    // With ceil_mode a window may reach far past the padding. Cut there, it suits the fast forms.
    axis.taps = std::min(axis.taps, ceil_div(axis.input + 2 * axis.padding, axis.dilation));
  }
  return window;
}

WindowRule mean_rule(const auto& options) {
  const bool has_padding = std::any_of(options.padding.begin(), options.padding.end(), std::identity());
  return has_padding && !options.count_include_pad ? WindowRule::mean_of_inside : WindowRule::mean;
}

Tensor pool(const Operator& op, int rank, WindowRule rule, const Tensor& x, const auto& options) {
  Call call(op, {x}, options);
  const Window window = pool_window(call, rank, x.shape(), options);
  const Tensor& y = call.output_like(x, options.out, window.with_outputs(x.shape(), rank), x.dtype());
  slide(call, {.rule = rule, .window = window, .source = call.input(x), .target = y});
  return call.finish();
}

Pooled pool_with_indices(const Operator& op, int rank, const Tensor& x,
                         const MaxPoolWithIndicesOptions& options) {
  Call call(op, {x}, options);
  const Window window = pool_window(call, rank, x.shape(), options);
  const Shape shape = window.with_outputs(x.shape(), rank);
  slide(call, {.rule = WindowRule::indexed_maximum,
               .window = window,
               .source = call.input(x),
               .target = call.output_like(x, options.out.y, shape, x.dtype()),
               .indices = call.output_like(x, options.out.indices, shape, DType::i64)});
  return call.finish<Pooled>();
}

/// The inputs are g and, for a maximum, its indices.
Tensor unpool(const Operator& op, int rank, WindowRule rule, List<TensorRef> inputs, const auto& options) {
  Call call(op, inputs, options);
  const Shape shape = call.shape("input_shape", *options.input_shape);
  const Window window = pool_window(call, rank, shape, options);
  for (const TensorRef input : inputs) call.check_shape(*input, window.with_outputs(shape, rank));
  slide(call, {.rule = rule,
               .window = window,
               .backward = true,
               .source = call.input(*inputs[0]),
               .target = call.output_like(*inputs[0], options.out, shape, call.dtype()),
               .indices = inputs.size() > 1 ? call.input(*inputs[1]) : Tensor()});
  return call.finish();
}

}  // namespace

Tensor max_pool2d(const Tensor& x, const MaxPoolOptions& options) {
  return pool(max2d_op, 2, WindowRule::maximum, x, options);
}

Pooled max_pool2d_with_indices(const Tensor& x, const MaxPoolWithIndicesOptions& options) {
  return pool_with_indices(indexed2d_op, 2, x, options);
}

Tensor max_pool2d_backward(const Tensor& g, const Tensor& indices, const MaxPoolBackwardOptions& options) {
  return unpool(max2d_backward_op, 2, WindowRule::routed, {g, indices}, options);
}

Tensor avg_pool2d(const Tensor& x, const AvgPoolOptions& options) {
  return pool(avg2d_op, 2, mean_rule(options), x, options);
}

Tensor avg_pool2d_backward(const Tensor& g, const AvgPoolBackwardOptions& options) {
  return unpool(avg2d_backward_op, 2, mean_rule(options), {g}, options);
}

Tensor max_pool3d(const Tensor& x, const MaxPoolOptions& options) {
  return pool(max3d_op, 3, WindowRule::maximum, x, options);
}

Pooled max_pool3d_with_indices(const Tensor& x, const MaxPoolWithIndicesOptions& options) {
  return pool_with_indices(indexed3d_op, 3, x, options);
}

Tensor max_pool3d_backward(const Tensor& g, const Tensor& indices, const MaxPoolBackwardOptions& options) {
  return unpool(max3d_backward_op, 3, WindowRule::routed, {g, indices}, options);
}

Tensor avg_pool3d(const Tensor& x, const AvgPoolOptions& options) {
  return pool(avg3d_op, 3, mean_rule(options), x, options);
}

Tensor avg_pool3d_backward(const Tensor& g, const AvgPoolBackwardOptions& options) {
  return unpool(avg3d_backward_op, 3, mean_rule(options), {g}, options);
}

}  // namespace kernelry
