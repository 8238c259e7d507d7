#include <bit>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/walk.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/reduction/reduced_dims.hpp"

namespace kernelry {
namespace {

template <class Options>
const Operator& declare_extreme(Tensor (*function)(const Tensor&, const Options&), const char* name,
                                const char* help) {
  return declare(function,
                 {.name = name, .family = "reduction", .inputs = "x", .dtypes = reals, .help = help},
                 {{"dim", &Options::dim}, {"keepdim", &Options::keepdim}});
}

const Operator& amax_op =
    declare_extreme(amax, "amax", "The greatest value over dim, or over every dim. A NaN is the greatest.");
const Operator& amin_op =
    declare_extreme(amin, "amin", "The least value over dim, or over every dim. A NaN is the least.");
const Operator& argmax_op = declare_extreme(
    argmax, "argmax", "The i64 index of the first greatest value along dim, or in the flat input.");
const Operator& argmin_op = declare_extreme(
    argmin, "argmin", "The i64 index of the first least value along dim, or in the flat input.");

const Reduction greatest_value({.module = "reduction",
                                .name = "amax",
                                .dtypes = reals,
                                .file = "ops/reduction/amax.kr",
                                .state = "real value",
                                .ignores_position = true});
const Reduction least_value({.module = "reduction",
                             .name = "amin",
                             .dtypes = reals,
                             .file = "ops/reduction/amin.kr",
                             .state = "real value",
                             .ignores_position = true});
const Reduction first_greatest({.module = "reduction",
                                .name = "argmax",
                                .dtypes = reals,
                                .file = "ops/reduction/argmax.kr",
                                .state = "real value, i64 index",
                                .outputs = "i64 y"});
const Reduction first_least({.module = "reduction",
                             .name = "argmin",
                             .dtypes = reals,
                             .file = "ops/reduction/argmin.kr",
                             .state = "real value, i64 index",
                             .outputs = "i64 y"});

const Integers& as_dims(const Integers& dims) { return dims; }
Integers as_dims(std::optional<std::int64_t> dim) { return dim ? Integers(*dim) : Integers(); }

template <class Options>
Tensor find_extreme(const Operator& op, const Reduction& reduction, std::string_view which, const Tensor& x,
                    const Options& options, DType dtype) {
  Call call(op, {x}, options);
  const DimSet dims = reduced_dims(call, as_dims(options.dim), x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    call.check(!contains(dims, d) || x.shape()[d] > 0, "x has shape {}, so dim {} has no {} value", x.shape(),
               d, which);
  }
  // A place in the flat input counts the repeats too.
  const bool needs_repeats = std::is_same_v<Options, ArgOptions> && !std::has_single_bit(dims);
  reduction.run(call, dims, {needs_repeats ? x : without_repeats(x, dims)},
                {call.output(options.out, reduced_shape(x.shape(), dims, options.keepdim), dtype)});
  return call.finish();
}

}  // namespace

Tensor amax(const Tensor& x, const ReduceOptions& options) {
  return find_extreme(amax_op, greatest_value, "greatest", x, options, x.dtype());
}

Tensor amin(const Tensor& x, const ReduceOptions& options) {
  return find_extreme(amin_op, least_value, "least", x, options, x.dtype());
}

Tensor argmax(const Tensor& x, const ArgOptions& options) {
  return find_extreme(argmax_op, first_greatest, "greatest", x, options, DType::i64);
}

Tensor argmin(const Tensor& x, const ArgOptions& options) {
  return find_extreme(argmin_op, first_least, "least", x, options, DType::i64);
}

}  // namespace kernelry
