#include <kernelry/ops/softmax.hpp>

#include "ops/declaration.hpp"
#include "ops/engines/rows.hpp"
#include "ops/softmax/softmax_cpu.hpp"

namespace kernelry {
namespace {

const Operator& softmax_op =
    declare(softmax,
            {.name = "softmax", .family = "softmax", .inputs = "x", .help = "exp(x) over its sum along dim."},
            {{"dim", &SoftmaxOptions::dim}});

const RowFunction softmax_rows(
    {.module = "softmax", .name = "softmax", .file = "ops/softmax/softmax.kr", .on_cpu = softmax_on_cpu});

const Operator& softmax_backward_op = declare(softmax_backward,
                                              {.name = "softmax_backward",
                                               .family = "softmax",
                                               .inputs = "g, y",
                                               .results = "dx",
                                               .help = "The gradient of softmax, from its result."},
                                              {{"dim", &SoftmaxOptions::dim}});

const RowFunction softmax_backward_rows({.module = "softmax",
                                         .name = "softmax_backward",
                                         .file = "ops/softmax/softmax.kr",
                                         .inputs = "g, y",
                                         .outputs = "dx",
                                         .on_cpu = softmax_backward_on_cpu});

}  // namespace

Tensor softmax(const Tensor& x, const SoftmaxOptions& options) {
  Call call(softmax_op, {x});
  const int dim = call.dim(options.dim, x.rank());
  const Tensor& y = call.output(options.out, x.shape(), x.dtype());
  softmax_rows.run(call, dim, {.inputs = {x}, .outputs = {y}});
  return call.finish();
}

Tensor softmax_backward(const Tensor& g, const Tensor& y, const SoftmaxOptions& options) {
  Call call(softmax_backward_op, {g, y});
  call.check_shape(g, y.shape());
  const int dim = call.dim(options.dim, y.rank());
  const Tensor& dx = call.output(options.out, y.shape(), y.dtype());
  softmax_backward_rows.run(call, dim, {.inputs = {g, y}, .outputs = {dx}});
  return call.finish();
}

}  // namespace kernelry
