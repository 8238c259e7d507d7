#include <cmath>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/random.hpp>

namespace kernelry {
namespace {

/// The kernel of its name in random.kr.
class RandomKernel {
public:
  explicit RandomKernel(const char* name)
      : kernel_({.module = "random",
                 .operation = name,
                 .file = "ops/random/random.kr",
                 .entry_point = name,
                 .dtypes = floats.list(),
                 .constants = {{"ALIGNED", 1}, {"VARYING", 0}}}) {}

  /// Fills y from the stream that the options name. `alignment` is the least of the kernel's buffers.
  void fill(Call& call, const Tensor& y, std::size_t alignment, const auto& options,
            const auto&... arguments) const {
    const std::int64_t count = y.numel();
    if (count == 0) return;
    const Tensor offset =
        options.offset.tensor() ? call.varying("offset", options.offset, DType::i64) : Tensor();
    const int draws = y.dtype() == DType::f64 ? 2 : 4;
    kernel_.get(y.device(), y.dtype(), {group_size(y.device())}, {alignment >= 16, bool(offset)})
        .launch(Items{ceil_div(count, draws)}, y, count, *options.seed,
                offset ? KernelArgument(offset) : options.offset.value(), arguments...);
  }

private:
  KernelTemplate kernel_;
};

/// An operator that only fills a tensor.
class Distribution {
public:
  Distribution(Tensor (*function)(const RandomOptions&), const char* name, const char* help)
      : op_(declare(function, {.name = name, .family = "random", .help = help},
                    {{"shape", &RandomOptions::shape},
                     any_bits({"seed", &RandomOptions::seed}),
                     any_bits({"offset", &RandomOptions::offset}),
                     {"dtype", &RandomOptions::dtype},
                     {"device", &RandomOptions::device}})),
        kernel_(name) {}

  Tensor draw(const RandomOptions& options) const {
    Call call(op_, options);
    call.check_advances("offset", options.offset.tensor());
    const Tensor& y =
        call.output(options.out, call.shape("shape", *options.shape), options.dtype, Writes::contiguous);
    kernel_.fill(call, y, address_alignment(y), options);
    return call.finish();
  }

private:
  const Operator& op_;
  RandomKernel kernel_;
};

const Distribution normal_distribution(normal, "normal", "Random numbers with mean 0 and variance 1.");
const Distribution uniform_distribution(uniform, "uniform", "Random numbers in [0, 1).");
const Distribution gumbel_distribution(gumbel_noise, "gumbel_noise", "-log(-log(u)) for random u in (0, 1).");

const Operator& dropout_op =
    declare(dropout,
            {.name = "dropout",
             .family = "random",
             .inputs = "x",
             .help = "x times 0 with probability p, else over 1 - p. It is its own backward."},
            {{"p", &DropoutOptions::p},
             any_bits({"seed", &DropoutOptions::seed}),
             any_bits({"offset", &DropoutOptions::offset})});
const RandomKernel dropout_kernel("dropout");

}  // namespace

Tensor normal(const RandomOptions& options) { return normal_distribution.draw(options); }
Tensor uniform(const RandomOptions& options) { return uniform_distribution.draw(options); }
Tensor gumbel_noise(const RandomOptions& options) { return gumbel_distribution.draw(options); }

Tensor dropout(const Tensor& x, const DropoutOptions& options) {
  Call call(dropout_op, {x}, options);
  const double p = *options.p;
  call.check(p >= 0 && p <= 1, "p is {}, and must be in [0, 1]", p);
  call.check_advances("offset", options.offset.tensor());
  const Tensor& y = call.output(options.out, x.shape(), x.dtype(), Writes::contiguous_in_place);
  const Tensor& values = call.contiguous_for(y, x);
  // The first draw that is p or more, which the kernel's float holds exactly.
  const double draw_count = x.dtype() == DType::f64 ? 0x1p53 : 0x1p24;
  const double least_kept = std::ceil(p * draw_count) / draw_count;
  dropout_kernel.fill(call, y, std::min(address_alignment(y), address_alignment(values)), options, values,
                      least_kept, p < 1 ? 1 / (1 - p) : 0);
  return call.finish();
}

}  // namespace kernelry
