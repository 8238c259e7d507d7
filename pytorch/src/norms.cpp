// Normalization and softmax. PyTorch keeps one over the standard deviation, where the library keeps the
// variance.
#include <cfloat>

#include "generated.hpp"
#include "operators.hpp"

namespace kernelry::pytorch {
namespace {

const Elementwise inverse_deviation(
    {.name = "inverse_deviation", .inputs = "var", .numbers = "eps", .body = "y = rsqrt(var + eps)"});
const Elementwise padded_variance({.name = "padded_variance",
                                   .inputs = "rstd",
                                   .body = "y = 1 / (rstd * rstd)"});
const Elementwise running_statistics({.name = "running_statistics",
                                      .inputs = "mean, var, auto old_mean, auto old_var",
                                      .numbers = "eps, momentum, unbias",
                                      .outputs = "rstd, auto new_mean, auto new_var",
                                      .body = R"(rstd = rsqrt(var + eps);
                                                 new_mean = old_mean + momentum * (mean - old_mean);
                                                 new_var = old_var + momentum * (unbias * var - old_var))"});

Tensor mapped(const Elementwise& function, const Tensor& x, List<Scalar> numbers = {}) {
  Call call = engine_call(engine_operator("statistics"), x.dtype(), x.device());
  Tensor y = empty_like(x);
  function.run(call, {x}, {y}, numbers);
  return y;
}

Tensor or_ones(const Tensor& w, const Shape& shape, const Tensor& x) {
  require(!w || w.shape() == shape, "the weight has the wrong shape");
  return w ? w : full({.shape = shape, .value = 1, .dtype = x.dtype(), .device = x.device()});
}

/// The shape of a statistic over the trailing dims, which PyTorch keeps.
Shape kept_shape(const Tensor& x, at::IntArrayRef trailing) {
  const auto leading = static_cast<int>(x.rank() - std::ssize(trailing));
  require(!trailing.empty() && leading >= 0 &&
              std::equal(trailing.begin(), trailing.end(), x.shape().begin() + leading),
          "normalized_shape is not the input's last dims");
  return reduced_shape(x.shape(), all_dims(x.rank()) & ~all_dims(leading), true);
}

using Three = std::array<Tensor, 3>;

Three only(std::array<bool, 3> wanted, const NormGradients& all) {
  return {wanted[0] ? all.dx : Tensor(), wanted[1] ? all.dw : Tensor(), wanted[2] ? all.db : Tensor()};
}

Three layer_forward(const Tensor& x, at::IntArrayRef dims, const Tensor& w, const Tensor& b, double eps) {
  const Shape kept = kept_shape(x, dims);
  const auto [y, mean, var] = layer_norm(x, or_ones(w, to_shape(dims), x), b, {eps, {empty_like(x)}});
  return {y, mean.reshape(kept), mapped(inverse_deviation, var, {eps}).reshape(kept)};
}

Three layer_backward(const Tensor& g, const Tensor& x, at::IntArrayRef dims, const Tensor& mean,
                     const Tensor& rstd, const Tensor& w, const at::Tensor&, std::array<bool, 3> wanted) {
  const Shape leading(std::span(x.shape().begin(), x.rank() - dims.size()));
  return only(wanted,
              layer_norm_backward(g, x, or_ones(w, to_shape(dims), x), mean.reshape(leading),
                                  mapped(padded_variance, rstd).reshape(leading), {0, {empty_like(x)}}));
}

Tensor as_statistic(const at::Tensor& values, const Tensor& x) {
  require(values.defined(), "it has no running statistics");
  return view(values.to(to_torch(widened(x.dtype()))));
}

Three batch_forward(const Tensor& x, const Tensor& weight, const Tensor& b, const at::Tensor& running_mean,
                    const at::Tensor& running_var, bool training, double momentum, double eps) {
  const Tensor w = or_ones(weight, {x.size(1)}, x);
  if (!training) {
    const Tensor mean = as_statistic(running_mean, x);
    const Tensor var = as_statistic(running_var, x);
    return {batch_norm_inference(x, w, b, mean, var, {eps}), copy(mean),
            mapped(inverse_deviation, var, {eps})};
  }
  require(running_mean.defined() == running_var.defined(), "it has only one running statistic");
  const auto [y, mean, var] = batch_norm(x, w, b, {eps});
  if (!running_mean.defined()) return {y, mean, mapped(inverse_deviation, var, {eps})};
  const Tensor means = target(running_mean);
  const Tensor variances = target(running_var);
  require(means.shape() == mean.shape() && variances.shape() == mean.shape() &&
              means.device() == x.device() && variances.device() == x.device(),
          "the running statistics do not fit the input");
  const Tensor rstd = empty_like(var);
  const double count = static_cast<double>(x.numel()) / static_cast<double>(x.size(1));
  Call call = engine_call(engine_operator("statistics"), var.dtype(), x.device());
  running_statistics.run(call, {mean, var, means, variances}, {rstd, means, variances},
                         {eps, momentum, count / (count - 1)});
  return {y, mean, rstd};
}

Three batch_backward(const Tensor& g, const Tensor& x, const Tensor& weight, const at::Tensor& running_mean,
                     const at::Tensor& running_var, const Tensor& mean, const Tensor& rstd, bool training,
                     double eps, std::array<bool, 3> wanted) {
  const Tensor w = or_ones(weight, {x.size(1)}, x);
  if (training) return only(wanted, batch_norm_backward(g, x, w, mean, mapped(padded_variance, rstd), {0}));
  // The weights' gradients have one formula in both modes, and the input's is then just scaled.
  const Tensor fixed_mean = as_statistic(running_mean, x);
  const Tensor var = as_statistic(running_var, x);
  NormGradients all =
      wanted[1] || wanted[2] ? batch_norm_backward(g, x, w, fixed_mean, var, {eps}) : NormGradients();
  if (wanted[0])
    all.dx = batch_norm_inference(
        g, w, {}, full({.shape = var.shape(), .value = 0, .dtype = var.dtype(), .device = x.device()}), var,
        {eps, all.dx});
  return only(wanted, all);
}

// The library's own take eps again, which PyTorch's backward is not given.
constexpr std::string_view rms_source = R"(
  void rms_norm(inout Row row) {
    row.rstd = rsqrt(row_sum(row, [](Element e) { return e.x * e.x; }) / row.length + row.eps);
    store(row, [&](inout Element e) { e.y = e.x * row.rstd * e.w; });
  })";
constexpr std::string_view rms_backward_source = R"(
  void rms_norm_backward(inout Row row) {
    const real along = row_sum(row, [](Element e) { return e.g * e.w * e.x; }) * row.rstd / row.length;
    store(row, [&](inout Element e) {
      const real unit = e.x * row.rstd;
      e.dx = (e.g * e.w - unit * along) * row.rstd;
      e.dw += e.g * unit;
    });
  })";
const RowFunction rms_rows({.name = "rms_norm",
                            .source = rms_source,
                            .weights = "auto w",
                            .row_outputs = "real rstd",
                            .numbers = "eps"});
const RowFunction rms_backward_rows({.name = "rms_norm_backward",
                                     .source = rms_backward_source,
                                     .inputs = "g, x",
                                     .weights = "auto w",
                                     .outputs = "dx",
                                     .row_inputs = "real rstd",
                                     .sums = "real dw"});

Shape as_rows(const Tensor& x, at::IntArrayRef dims) {
  return {checked_numel(kept_shape(x, dims), x.dtype()), c10::multiply_integers(dims)};
}

std::array<Tensor, 2> rms_forward(const Tensor& x, at::IntArrayRef dims, const Tensor& w,
                                  std::optional<double> eps) {
  const Shape rows = as_rows(x, dims);
  const Tensor y = empty_like(x);
  const Tensor rstd = Tensor::empty(kept_shape(x, dims), widened(x.dtype()), x.device());
  Call call = engine_call(engine_operator("rms_norm"), x.dtype(), x.device());
  rms_rows.run(call, 1,
               {.inputs = {x.reshape(rows)},
                .weights = {or_ones(w, to_shape(dims), x).reshape({rows[1]})},
                .outputs = {y.reshape(rows)},
                .row_outputs = {rstd.reshape({rows[0]})},
                .numbers = {eps.value_or(x.dtype() == DType::f64 ? DBL_EPSILON : FLT_EPSILON)}});
  return {y, rstd};
}

std::array<Tensor, 2> rms_backward(const Tensor& g, const Tensor& x, at::IntArrayRef dims, const Tensor& rstd,
                                   const Tensor& w, std::array<bool, 2> wanted) {
  const Shape rows = as_rows(x, dims);
  const Tensor dx = empty_like(x);
  const Tensor dw = Tensor::empty(to_shape(dims), rstd.dtype(), x.device());
  Call call = engine_call(engine_operator("rms_norm_backward"), x.dtype(), x.device());
  rms_backward_rows.run(call, 1,
                        {.inputs = {g.reshape(rows), x.reshape(rows)},
                         .weights = {or_ones(w, dw.shape(), x).reshape({rows[1]})},
                         .outputs = {dx.reshape(rows)},
                         .row_inputs = {rstd.reshape({rows[0]})},
                         .sums = {dw.reshape({rows[1]})}});
  return {wanted[0] ? dx : Tensor(), wanted[1] && w ? cast(dw, {.dtype = w.dtype()}) : Tensor()};
}

template <Tensor (*function)(const Tensor&, const SoftmaxOptions&)>
Tensor softmax_forward(const Tensor& given, std::int64_t dim, bool widens) {
  const Tensor x = widens ? cast(given, {.dtype = DType::f32}) : given;
  return function(x, {dim, empty_like(x)});
}

template <Tensor (*function)(const Tensor&, const Tensor&, const SoftmaxOptions&)>
at::Tensor softmax_gradient(const Tensor& g, const Tensor& y, std::int64_t dim, at::ScalarType type) {
  return adopt(function(g, y, {dim, empty_like(y)})).to(type);
}

const Implement norm_operators[] = {
    {"native_layer_norm", layer_forward},
    {"native_layer_norm_backward", layer_backward},
    {"native_batch_norm", batch_forward},
    {"_native_batch_norm_legit", batch_forward},
    {"native_batch_norm_backward", batch_backward},
    {"_fused_rms_norm", rms_forward},
    {"_fused_rms_norm_backward", rms_backward},
    {"_softmax", softmax_forward<softmax>},
    {"_log_softmax", softmax_forward<log_softmax>},
    {"_softmax_backward_data", softmax_gradient<softmax_backward>},
    {"_log_softmax_backward_data", softmax_gradient<log_softmax_backward>},
};

}  // namespace
}  // namespace kernelry::pytorch
