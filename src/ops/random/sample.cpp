#include <cmath>
#include <limits>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/ops/random.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

constexpr DTypeSet logit_dtypes{DType::f16, DType::bf16, DType::f32};

const Operator& sample_op = declare(sample,
                                    {.name = "sample",
                                     .family = "random",
                                     .inputs = "logits",
                                     .results = "tokens",
                                     .dtypes = logit_dtypes,
                                     .help = "An i64 token for each row of logits, drawn by their softmax "
                                             "from the top_k and then the top_p likeliest."},
                                    {{"temperature", &SampleOptions::temperature},
                                     {"top_k", &SampleOptions::top_k},
                                     {"top_p", &SampleOptions::top_p},
                                     any_bits({"seed", &SampleOptions::seed}),
                                     any_bits({"offset", &SampleOptions::offset})});

const KernelTemplate sample_kernel({.module = "random",
                                    .operation = "sample",
                                    .file = "ops/random/sample.kr",
                                    .dtypes = logit_dtypes.list(),
                                    .constants = {KernelTemplate::presence_of("tokens"),
                                                  KernelTemplate::presence_of("offset")}});

}  // namespace

Tensor sample(const Tensor& logits, const SampleOptions& options) {
  Call call(sample_op, {logits}, options);
  call.check(logits.rank() > 0 && logits.size(-1) > 0,
             "logits has shape {}, and its last dim must have a token", logits.shape());
  const auto temperature = static_cast<float>(options.temperature);
  call.check(options.temperature >= 0 && std::isfinite(temperature),
             "temperature is {}, and must be finite and 0 or more", options.temperature);
  call.check(options.top_k >= 0, "top_k is {}, and must be 0 or more", options.top_k);
  call.check(options.top_p >= 0 && options.top_p <= 1, "top_p is {}, and must be in [0, 1]", options.top_p);
  const bool is_random = temperature >= std::numeric_limits<float>::min() && options.top_k != 1;
  if (is_random) call.check_advances("offset", options.offset.tensor());
  const Tensor offset = is_random ? call.varying("offset", options.offset, DType::i64) : Tensor();
  const Tensor& y = call.output(options.out, Shape(std::span(logits.shape().begin(), logits.rank() - 1)),
                                DType::i64, Writes::contiguous);
  if (y.numel() == 0) return call.finish();

  const std::int64_t vocabulary = logits.size(-1);
  const bool is_cut = is_random && options.top_k > 0 && options.top_k < vocabulary;
  const TopkResult allowed =
      is_cut ? topk(logits, {.k = options.top_k}) : TopkResult{call.contiguous(logits)};
  const std::int64_t count = allowed.values.size(-1);
  const int threads =
      call.device().is_cpu() ? cpu_gang : group_size(call.device(), count > 8192 ? 1024 : 128);
  sample_kernel.get(call.device(), logits.dtype(), {threads}, {is_cut, is_random})
      .launch(Groups{y.numel()}, allowed.values, allowed.indices, offset, y, count, vocabulary, options.seed,
              options.temperature, options.top_p);
  return call.finish();
}

}  // namespace kernelry
