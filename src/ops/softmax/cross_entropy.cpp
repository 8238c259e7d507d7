#include <kernelry/ops/softmax.hpp>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/rows.hpp>

namespace kernelry {
namespace {

const Operator& cross_entropy_op =
    declare(cross_entropy,
            {.name = "cross_entropy",
             .family = "softmax",
             .inputs = "logits, index target",
             .results = "loss",
             .help = "The loss of each row of logits[N, C] for its class in target[N]."},
            {{"ignore_index", &CrossEntropyOptions::ignore_index}});

const RowFunction loss_rows({.module = "softmax",
                             .name = "cross_entropy",
                             .file = "ops/softmax/cross_entropy.kr",
                             .inputs = "logits",
                             .outputs = "",
                             .row_inputs = "auto target",
                             .row_outputs = "loss",
                             .numbers = "i64 ignore_index"});

const Operator& cross_entropy_backward_op = declare(cross_entropy_backward,
                                                    {.name = "cross_entropy_backward",
                                                     .family = "softmax",
                                                     .inputs = "g, logits, index target",
                                                     .results = "dx",
                                                     .help = "The gradient of cross_entropy for the logits."},
                                                    {{"ignore_index", &CrossEntropyOptions::ignore_index}});

const RowFunction cross_entropy_backward_rows({.module = "softmax",
                                               .name = "cross_entropy_backward",
                                               .file = "ops/softmax/cross_entropy.kr",
                                               .inputs = "logits",
                                               .outputs = "dx",
                                               .row_inputs = "g, auto target",
                                               .numbers = "i64 ignore_index"});

void check_shapes(const Call& call, const Tensor& logits, const Tensor& target) {
  call.check(logits.rank() == 2, "logits has shape {}, and must have two dims", logits.shape());
  call.check_shape(target, {logits.size(0)});
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& target, const CrossEntropyOptions& options) {
  Call call(cross_entropy_op, {logits, target}, options);
  check_shapes(call, logits, target);
  const Tensor& loss = call.output(options.out, target.shape(), logits.dtype());
  loss_rows.run(
      call, 1,
      {.inputs = {logits}, .row_inputs = {target}, .row_outputs = {loss}, .numbers = {options.ignore_index}});
  return call.finish();
}

Tensor cross_entropy_backward(const Tensor& g, const Tensor& logits, const Tensor& target,
                              const CrossEntropyOptions& options) {
  Call call(cross_entropy_backward_op, {g, logits, target}, options);
  check_shapes(call, logits, target);
  call.check_shape(g, target.shape());
  const Tensor& dx = call.output(options.out, logits.shape(), logits.dtype(), Writes::elementwise);
  cross_entropy_backward_rows.run(
      call, 1,
      {.inputs = {logits}, .outputs = {dx}, .row_inputs = {g, target}, .numbers = {options.ignore_index}});
  return call.finish();
}

}  // namespace kernelry
