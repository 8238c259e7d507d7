#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/random.hpp>
#include <kernelry/ops/sorting.hpp>

namespace kernelry {
namespace {

const Operator& randint_op = declare(
    randint,
    {.name = "randint", .family = "random", .dtypes = integers, .help = "Random integers in [low, high)."},
    {{"shape", &RandintOptions::shape},
     {"low", &RandintOptions::low},
     {"high", &RandintOptions::high},
     any_bits({"seed", &RandintOptions::seed}),
     any_bits({"offset", &RandintOptions::offset}),
     {"dtype", &RandintOptions::dtype},
     {"device", &RandintOptions::device}});
const Operator& randperm_op = declare(randperm,
                                      {.name = "randperm",
                                       .family = "random",
                                       .dtypes = integers,
                                       .help = "The numbers below n, in a random order."},
                                      {{"n", &RandpermOptions::n},
                                       any_bits({"seed", &RandpermOptions::seed}),
                                       any_bits({"offset", &RandpermOptions::offset}),
                                       {"dtype", &RandpermOptions::dtype},
                                       {"device", &RandpermOptions::device}});
const KernelTemplate randint_kernel({.module = "random",
                                     .operation = "randint",
                                     .file = "ops/random/integers.kr",
                                     .dtypes = integers.list()});

}  // namespace

Tensor randint(const RandintOptions& options) {
  Call call(randint_op, options);
  const std::int64_t high = *options.high;
  call.check(options.low < high, "low is {} and high is {}, so no number lies between", options.low, high);
  call.number("low", options.low), call.number("high - 1", high - 1);
  call.check_advances("offset", options.offset.tensor());
  const Tensor offset = call.varying("offset", options.offset, DType::i64);
  const Tensor& y =
      call.output(options.out, call.shape("shape", *options.shape), options.dtype, Writes::contiguous);
  if (y.numel() == 0) return call.finish();
  randint_kernel.get(call.device(), options.dtype, {group_size(call.device())})
      .launch(Items{y.numel()}, y, offset, y.numel(), *options.seed, options.low,
              static_cast<std::uint64_t>(high) - options.low);
  return call.finish();
}

Tensor randperm(const RandpermOptions& options) {
  Call call(randperm_op, options);
  const Shape shape = call.shape("n", *options.n);
  call.number("n - 1", std::max<std::int64_t>(shape[0] - 1, 0));
  call.check_advances("offset", options.offset.tensor());
  const Tensor& y = call.output(options.out, shape, options.dtype);
  const Tensor keys = randint({.shape = shape,
                               .high = INT64_MAX,
                               .seed = *options.seed,
                               .offset = options.offset,
                               .device = call.device()});
  cast(argsort(keys), {options.dtype, y});
  return call.finish();
}

}  // namespace kernelry
