#include <kernelry/ops/reduction.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>

#include "ops/reduction/sums.hpp"

namespace kernelry {
namespace {

const OptionField block_field("block", &PartialOptions::block);

const Operator& partial_sum_op =
    declare(partial_sum,
            {.name = "partial_sum",
             .family = "reduction",
             .inputs = "x",
             .help = "The sum of each run of block elements of the flat x. The last run may be short."},
            {block_field});
const Operator& partial_dot_op = declare(partial_dot,
                                         {.name = "partial_dot",
                                          .family = "reduction",
                                          .inputs = "a, b",
                                          .help = "partial_sum of a * b, which have one shape."},
                                         {block_field});
const Operator& partial_sum_of_squares_op = declare(
    partial_sum_of_squares,
    {.name = "partial_sum_of_squares", .family = "reduction", .inputs = "x", .help = "partial_sum of x * x."},
    {block_field});

/// `b` is absent unless the reduction takes two inputs.
Tensor reduce_blocks(Call& call, const Reduction& reduction, const Tensor& a, const Tensor& b,
                     const PartialOptions& options) {
  const std::int64_t block = options.block;
  call.check(block > 0, "block is {}, and must be 1 or more", block);
  const std::int64_t count = a.numel();
  const Tensor& y = call.output(options.out, {ceil_div(count, block)}, a.dtype());
  const Tensor flat_a = call.input(a).reshape({count});
  const Tensor flat_b = b ? call.input(b).reshape({count}) : flat_a;

  const auto reduce = [&](std::int64_t first, std::int64_t blocks, std::int64_t length) {
    if (blocks == 0 || length == 0) return;
    const auto rows_of = [&](const Tensor& flat) {
      return flat.slice(0, first * block, first * block + blocks * length).reshape({blocks, length});
    };
    const Tensor rows_a = rows_of(flat_a);
    const Tensor rows_b = rows_of(flat_b);
    const std::array<TensorRef, 2> inputs{rows_a, rows_b};
    reduction.run(call, 1U << 1, List<TensorRef>(inputs.data(), b ? 2 : 1),
                  {y.slice(0, first, first + blocks)});
  };
  reduce(0, count / block, block);
  reduce(count / block, 1, count % block);
  return call.finish();
}

}  // namespace

Tensor partial_sum(const Tensor& x, const PartialOptions& options) {
  Call call(partial_sum_op, {x}, options);
  return reduce_blocks(call, float_sum, x, {}, options);
}

Tensor partial_dot(const Tensor& a, const Tensor& b, const PartialOptions& options) {
  Call call(partial_dot_op, {a, b}, options);
  call.check_shape(b, a.shape());
  return reduce_blocks(call, product_sum, a, b, options);
}

Tensor partial_sum_of_squares(const Tensor& x, const PartialOptions& options) {
  Call call(partial_sum_of_squares_op, {x}, options);
  return reduce_blocks(call, square_sum, x, {}, options);
}

}  // namespace kernelry
