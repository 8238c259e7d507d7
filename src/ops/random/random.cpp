#include <kernelry/ops/random.hpp>

#include "core/arithmetic.hpp"
#include "ops/declaration.hpp"
#include "ops/engines/operand_kernel.hpp"
#include "runtime/views.hpp"

namespace kernelry {
namespace {

/// An operator that fills a tensor, and the kernel of its name in random.kr.
class Distribution {
public:
  Distribution(Tensor (*function)(const RandomOptions&), const char* name, const char* help)
      : op_(declare(function, {.name = name, .family = "random", .help = help},
                    {{"shape", &RandomOptions::shape},
                     {"seed", &RandomOptions::seed},
                     {"offset", &RandomOptions::offset},
                     {"dtype", &RandomOptions::dtype},
                     {"device", &RandomOptions::device}})),
        kernel_({.module = "random",
                 .operation = name,
                 .file = "ops/random/random.kr",
                 .entry_point = name,
                 .dtypes = floats.list(),
                 .constants = {{"ALIGNED", 1}}}) {}

  Tensor draw(const RandomOptions& options) const {
    Call call(op_, options.dtype, options.device, options.out);
    const Tensor& y =
        call.output(options.out, call.shape("shape", *options.shape), options.dtype, Writes::packed);
    const std::int64_t count = y.numel();
    const int draws = options.dtype == DType::f64 ? 2 : 4;
    if (count > 0) {
      kernel_.get(call.device(), options.dtype, {group_size(call.device())}, {address_alignment(y) >= 16})
          .launch(Items{ceil_div(count, draws)}, y, count, *options.seed, options.offset.value());
    }
    return call.finish();
  }

private:
  const Operator& op_;
  BuiltinKernel kernel_;
};

const Distribution normal_distribution(normal, "normal", "Random numbers with mean 0 and variance 1.");

}  // namespace

Tensor normal(const RandomOptions& options) { return normal_distribution.draw(options); }

}  // namespace kernelry
