#include <cmath>
#include <limits>

#include <kernelry/ops/reduction.hpp>

#include "ops/declaration.hpp"
#include "ops/engines/reduction.hpp"
#include "ops/reduction/reduced_dims.hpp"

namespace kernelry {
namespace {

const Operator& argmax_op =
    declare(argmax,
            {.name = "argmax",
             .family = "reduction",
             .inputs = "x",
             .dtypes = floats | integers,
             .help = "The i64 index of the first greatest value along dim, or in the flat input."},
            {{"dim", &ArgOptions::dim}, {"keepdim", &ArgOptions::keepdim}});

template <class Value>
struct Argmax {
  using Limits = std::numeric_limits<Value>;
  struct Total {
    Value value = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    std::int64_t index = INT64_MAX;
  };

  static Total lift(InputValues<Value> inputs) { return {inputs[0], inputs.position}; }
  static bool is_above(Value a, Value b) { return a > b || (std::isnan(a) && !std::isnan(b)); }
  static Total combine(Total a, Total b) {
    if (is_above(a.value, b.value)) return a;
    return is_above(b.value, a.value) || b.index < a.index ? b : a;
  }
  static std::array<Scalar, 1> finish(Total total, std::int64_t, const HostNumbers&) { return {total.index}; }
};

const Reduction first_greatest({.name = "argmax",
                                .dtypes = floats | integers,
                                .file = "ops/reduction/argmax.kr",
                                .state = "real value, i64 index",
                                .outputs = "i64 y",
                                .uses_position = true,
                                .on_cpu = host_reducer_of<Argmax>});

}  // namespace

Tensor argmax(const Tensor& x, const ArgOptions& options) {
  Call call(argmax_op, {x});
  const DimSet dims = reduced_dims(call, options.dim ? Integers(*options.dim) : Integers(), x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    call.check(!contains(dims, d) || x.shape()[d] > 0, "x has shape {}, so dim {} has no greatest value",
               x.shape(), d);
  }
  const Tensor& y = call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), DType::i64);
  first_greatest.run(call, dims, {x}, {y});
  return call.finish();
}

}  // namespace kernelry
