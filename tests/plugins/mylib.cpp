#include <kernelry/extend.hpp>

namespace {

namespace kr = kernelry;

struct AxpyOptions {
  double alpha = 1;
  kr::Tensor out;
};

kr::Tensor axpy(const kr::Tensor& x, const kr::Tensor& y, const AxpyOptions& options);

const kr::Operator& axpy_op = kr::declare(
    axpy, {.name = "mylib.axpy", .family = "mylib", .inputs = "x, y", .results = "z", .help = "alpha x + y."},
    {{"alpha", &AxpyOptions::alpha}});

const kr::Elementwise axpy_elements(
    {.name = "axpy", .inputs = "x, y", .numbers = "alpha", .outputs = "z", .body = "z = alpha * x + y"});

kr::Tensor axpy(const kr::Tensor& x, const kr::Tensor& y, const AxpyOptions& options) {
  kr::Call call(axpy_op, {x, y}, options);
  const kr::Tensor& z =
      call.output(options.out, call.broadcast_shape(), call.dtype(), kr::Writes::elementwise);
  axpy_elements.run(call, {x, y}, {z}, {options.alpha});
  return call.finish();
}

}  // namespace
