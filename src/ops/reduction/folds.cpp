// Products, and the counts of what is true.
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/reduction/reduced_dims.hpp"

namespace kernelry {
namespace {

constexpr DTypeSet inexact = floats | complexes, whole = integers | booleans;

const Operator& declare_fold(decltype(prod) function, const char* name, const char* help) {
  return declare(
      function, {.name = name, .family = "reduction", .inputs = "x", .dtypes = inexact | whole, .help = help},
      {{"dim", &ReduceOptions::dim}, {"keepdim", &ReduceOptions::keepdim}});
}

const Operator& prod_op = declare_fold(
    prod, "prod", "The product over dim, or over every dim. Integers and bool give i64, but u64 gives u64.");
const Operator& count_op =
    declare_fold(count_nonzero, "count_nonzero", "How many values are not zero, over dim or over every dim.");
const Operator& any_op =
    declare_fold(any, "any", "Whether some value is not zero, over dim or over every dim.");
const Operator& all_op = declare_fold(all, "all", "Whether no value is zero, over dim or over every dim.");

Reduction product_of(DTypeSet dtypes, std::string_view state, std::string_view outputs) {
  return Reduction({.module = "reduction",
                    .name = "prod",
                    .dtypes = dtypes,
                    .file = "ops/reduction/prod.kr",
                    .state = state,
                    .outputs = outputs,
                    .ignores_position = true});
}

const Reduction inexact_product = product_of(inexact, "real product", "y");
const Reduction whole_product = product_of(whole, "i64 product", "auto y");
const Reduction nonzero_count({.module = "reduction",
                               .name = "count_nonzero",
                               .dtypes = inexact | whole,
                               .file = "ops/reduction/count_nonzero.kr",
                               .numbers = "i64 least",
                               .state = "i64 sum",
                               .outputs = "auto y",
                               .ignores_position = true});

Tensor count(const Operator& op, const Tensor& x, const ReduceOptions& options) {
  Call call(op, {x}, options);
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const Tensor& y = call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim),
                                &op == &count_op ? DType::i64 : DType::boolean);
  nonzero_count.run(call, dims, {x}, {y},
                    {&op == &all_op ? x.numel() / std::max<std::int64_t>(y.numel(), 1) : 1});
  return call.finish();
}

}  // namespace

Tensor prod(const Tensor& x, const ReduceOptions& options) {
  Call call(prod_op, {x}, options);
  const DimSet dims = reduced_dims(call, options.dim, x.rank());
  const Tensor& y =
      call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), summed(x.dtype()));
  (inexact.contains(x.dtype()) ? inexact_product : whole_product).run(call, dims, {x}, {y});
  return call.finish();
}

Tensor count_nonzero(const Tensor& x, const ReduceOptions& options) { return count(count_op, x, options); }
Tensor any(const Tensor& x, const ReduceOptions& options) { return count(any_op, x, options); }
Tensor all(const Tensor& x, const ReduceOptions& options) { return count(all_op, x, options); }

}  // namespace kernelry
