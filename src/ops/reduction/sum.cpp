#include <kernelry/ops/reduction.hpp>

#include "ops/declaration.hpp"
#include "ops/engines/reduction.hpp"
#include "ops/reduction/reduced_dims.hpp"

namespace kernelry {
namespace {

const Operator& sum_op = declare(sum,
                                 {.name = "sum",
                                  .family = "reduction",
                                  .inputs = "x",
                                  .dtypes = floats | integers | booleans,
                                  .help = "The sum over dim, or over every dim. Integers and bool give i64."},
                                 {{"dim", &ReduceOptions::dim}, {"keepdim", &ReduceOptions::keepdim}});

template <class Value>
struct Sum {
  // Unsigned, so that it wraps.
  using Total = std::conditional_t<std::is_integral_v<Value>, std::uint64_t, double>;

  static Total lift(InputValues<Value> inputs) { return inputs[0]; }
  static Total combine(Total a, Total b) { return a + b; }
  static std::array<Scalar, 1> finish(Total total, std::int64_t, const HostNumbers&) { return {total}; }
};

const Reduction float_sum(
    {.name = "sum", .file = "ops/reduction/sum.kr", .state = "real sum", .on_cpu = host_reducer_of<Sum>});
const Reduction integer_sum({.name = "sum",
                             .dtypes = integers | booleans,
                             .file = "ops/reduction/sum.kr",
                             .state = "i64 sum",
                             .outputs = "i64 y",
                             .on_cpu = host_reducer_of<Sum>});

}  // namespace

Tensor sum(const Tensor& x, const ReduceOptions& options) {
  Call call(sum_op, {x});
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const bool is_float = is_floating(x.dtype());
  const Tensor& y = call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim),
                                is_float ? x.dtype() : DType::i64);
  (is_float ? float_sum : integer_sum).run(call, dims, {x}, {y});
  return call.finish();
}

}  // namespace kernelry
