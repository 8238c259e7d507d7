// Matrix products and convolutions.
#include "operators.hpp"

namespace kernelry::pytorch {
namespace {

/// Convolutions follow this setting too, so by default no f32 value is rounded.
std::string precision(const Tensor& x) {
  const at::Float32Precision asked =
      at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL);
  return x.dtype() == DType::f32 && asked == at::Float32Precision::TF32 ? "tf32" : "full";
}

Tensor product(int rank, const Tensor& a, const Tensor& b, const Tensor& bias = {},
               std::optional<DType> dtype = {}) {
  require(a.rank() == rank && b.rank() == rank && (rank == 2 || a.size(0) == b.size(0)),
          "the matrices have the wrong dims");
  return matmul(a, b, bias, {.precision = precision(a), .dtype = dtype});
}

template <int rank>
at::Tensor added_product(const at::Tensor& added, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                         const at::Scalar& alpha) {
  require(added.scalar_type() == to_torch(a.dtype()), "the dtypes differ");
  const bool is_bias = added.dim() == 1 && b.rank() == rank && added.size(0) == b.size(-1);
  if (is_bias && beta.equal(1) && alpha.equal(1) && is_floating(a.dtype()))
    return adopt(product(rank, a, b, view(added)));
  // A product may fit f16 only once it is scaled.
  const bool is_scaled = is_floating(a.dtype()) && !(alpha.equal(1) && beta.equal(0));
  const at::Tensor result = adopt(product(rank, a, b, {}, is_scaled ? widened(a.dtype()) : a.dtype()));
  const at::Tensor whole = added.expand(result.sizes());
  if (!alpha.equal(1)) result.mul_(alpha);
  return (beta.equal(0) ? result : result.add_(whole, beta)).to(added.scalar_type());
}

/// The library gives a result its input's layout, and PyTorch also goes by the weights'.
at::MemoryFormat format_of(const at::Tensor& x, const at::Tensor& w) {
  const at::MemoryFormat format = x.suggest_memory_format();
  return format == at::MemoryFormat::Contiguous ? w.suggest_memory_format() : format;
}

/// PyTorch has checked the arguments, and made images of signals.
at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight, const Tensor& b,
                       const Integers& stride, const Integers& padding, const Integers& dilation,
                       bool transposed, const Integers& output_padding, std::int64_t groups) {
  const at::MemoryFormat format = format_of(input, weight);
  const Tensor x = view(input.contiguous(format));
  const Tensor w = view(weight);
  const bool is_2d = x.rank() == 4;
  if (transposed) {
    const ConvTransposeOptions options{stride, padding, output_padding, dilation, groups};
    return adopt(is_2d ? conv_transpose2d(x, w, b, options) : conv_transpose3d(x, w, b, options))
        .contiguous(format);
  }
  const ConvOptions options{stride, padding, dilation, groups, precision(x)};
  return adopt(is_2d ? conv2d(x, w, b, options) : conv3d(x, w, b, options)).contiguous(format);
}

std::tuple<at::Tensor, at::Tensor, Tensor> convolution_backward(
    const at::Tensor& gradient, const at::Tensor& input, const at::Tensor& weight, const Integers& stride,
    const Integers& padding, const Integers& dilation, bool transposed, const Integers& output_padding,
    std::int64_t groups, std::array<bool, 3> wanted) {
  const at::MemoryFormat format = format_of(input, weight);
  const Tensor g = view(gradient.contiguous(format));
  const bool is_2d = g.rank() == 4;
  const std::string rounding = precision(g);
  at::Tensor dx;
  at::Tensor dw;
  if (wanted[0]) {
    const Tensor w = view(weight);
    const Integers shape = to_integers(input.sizes());
    dx = adopt(transposed ? (is_2d ? conv_transpose2d_backward_input : conv_transpose3d_backward_input)(
                                g, w, {stride, padding, output_padding, dilation, groups, shape})
                          : (is_2d ? conv2d_backward_input : conv3d_backward_input)(
                                g, w, {stride, padding, dilation, groups, rounding, shape}))
             .contiguous(format);
  }
  if (wanted[1]) {
    const Tensor x = view(input.contiguous(format));
    const Integers shape = to_integers(weight.sizes());
    dw = at::empty_like(weight, format);
    if (transposed) {
      (is_2d ? conv_transpose2d_backward_weight : conv_transpose3d_backward_weight)(
          g, x, {stride, padding, output_padding, dilation, groups, shape, target(dw)});
    } else {
      (is_2d ? conv2d_backward_weight : conv3d_backward_weight)(
          g, x, {stride, padding, dilation, groups, rounding, shape, target(dw)});
    }
  }
  return {dx, dw, wanted[2] ? conv_backward_bias(g) : Tensor()};
}

const Implement product_operators[] = {
    {"mm", [](const Tensor& a, const Tensor& b) { return product(2, a, b); }},
    {"bmm", [](const Tensor& a, const Tensor& b) { return product(3, a, b); }},
    {"addmm", added_product<2>},
    {"baddbmm", added_product<3>},
    // The CPU has no kernel of these names.
    {"convolution_overrideable", convolution, Refused::raises},
    {"convolution_backward_overrideable", convolution_backward, Refused::raises},
};

}  // namespace
}  // namespace kernelry::pytorch
