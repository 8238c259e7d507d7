// The matmuls whose operands have fixed ranks.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/matrix.hpp>

namespace kernelry {
namespace {

const Operator& bmm_op = declare(bmm, {.name = "bmm",
                                       .family = "matrix",
                                       .inputs = "a, b",
                                       .help = "The products of a[B, M, K] and b[B, K, N]."});
const Operator& outer_op = declare(
    outer,
    {.name = "outer", .family = "matrix", .inputs = "a, b", .help = "Each of a[M] times each of b[N]."});

}  // namespace

Tensor bmm(const Tensor& a, const Tensor& b, const OutputOptions& options) {
  Call call(bmm_op, {a, b}, options);
  call.check(a.rank() == 3 && b.rank() == 3, "a has shape {} and b has {}, and each must have three dims",
             a.shape(), b.shape());
  call.check_shape(b, {a.size(0), a.size(2), b.size(2)});
  const Tensor& y = call.output(options.out, {a.size(0), a.size(1), b.size(2)}, a.dtype());
  multiply(call, call.input(a), call.input(b), {}, y);
  return call.finish();
}

Tensor outer(const Tensor& a, const Tensor& b, const OutputOptions& options) {
  Call call(outer_op, {a, b}, options);
  call.check(a.rank() == 1 && b.rank() == 1, "a has shape {} and b has {}, and each must have one dim",
             a.shape(), b.shape());
  const Tensor& y = call.output(options.out, {a.numel(), b.numel()}, a.dtype());
  mul(call.input(a).reshape({a.numel(), 1}), call.input(b), {.out = y});
  return call.finish();
}

}  // namespace kernelry
