#include <kernelry/ops/neural_fields.hpp>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

const OptionField frequencies_field("frequencies", &PositionalEncodingOptions::frequencies);
const OptionField include_input_field("include_input", &PositionalEncodingOptions::include_input);

const Operator& encoding_op =
    declare(positional_encoding,
            {.name = "positional_encoding",
             .family = "neural_fields",
             .inputs = "x",
             .help = "For each coordinate of x[N, D], the sine and cosine of 2^l pi x at each frequency l."},
            {frequencies_field, include_input_field});
const Operator& encoding_backward_op = declare(positional_encoding_backward,
                                               {.name = "positional_encoding_backward",
                                                .family = "neural_fields",
                                                .inputs = "g, x",
                                                .results = "dx",
                                                .help = "The gradient of positional_encoding."},
                                               {frequencies_field, include_input_field});

KernelTemplate::Description encoding_kernel(const char* name) {
  return {.module = "neural_fields",
          .operation = name,
          .file = "ops/neural_fields/positional_encoding.kr",
          .entry_point = name,
          .dtypes = floats.list(),
          .constants = {{"FREQUENCIES", 2}, {"INCLUDE_INPUT", 0}, {"ALIGNED", 1}}};
}

const KernelTemplate encode(encoding_kernel("positional_encoding"));
const KernelTemplate encode_backward(encoding_kernel("positional_encoding_backward"));

/// As ITEMS in the kernel.
constexpr std::int64_t pairs_per_thread = 4;
/// The highest frequency must fit an f32.
constexpr std::int64_t most_frequencies = 126;

Shape encoded_shape(const Call& call, const Tensor& x, const PositionalEncodingOptions& options) {
  const std::int64_t frequencies = *options.frequencies;
  call.check(x.rank() == 2, "x has shape {}, and must have two dims", x.shape());
  call.check(frequencies >= 0 && frequencies <= most_frequencies,
             "frequencies is {}, and must be from 0 to {}", frequencies, most_frequencies);
  return {x.size(0), x.size(1) * (2 * frequencies + options.include_input)};
}

const Kernel& specialized(const KernelTemplate& kernel, const Tensor& encoded,
                          const PositionalEncodingOptions& options) {
  const bool is_aligned =
      !options.include_input && address_alignment(encoded) >= 2 * item_size(encoded.dtype());
  return kernel.get(encoded.device(), encoded.dtype(), {group_size(encoded.device())},
                    {*options.frequencies, options.include_input, is_aligned});
}

}  // namespace

Tensor positional_encoding(const Tensor& x, const PositionalEncodingOptions& options) {
  Call call(encoding_op, {x}, options);
  const Tensor& y = call.output(options.out, encoded_shape(call, x, options), x.dtype(), Writes::contiguous);
  if (y.numel() > 0) {
    const std::int64_t pairs = x.numel() * std::max<std::int64_t>(*options.frequencies, 1);
    specialized(encode, y, options)
        .launch(Items{ceil_div(pairs, pairs_per_thread)}, call.contiguous(x), y, x.numel());
  }
  return call.finish();
}

Tensor positional_encoding_backward(const Tensor& g, const Tensor& x,
                                    const PositionalEncodingOptions& options) {
  Call call(encoding_backward_op, {g, x}, options);
  call.check_shape(g, encoded_shape(call, x, options));
  const Tensor& dx = call.output(options.out, x.shape(), x.dtype(), Writes::contiguous);
  if (dx.numel() > 0) {
    const Tensor& packed_g = call.contiguous(g);
    specialized(encode_backward, packed_g, options)
        .launch(Items{x.numel()}, packed_g, call.contiguous(x), dx, x.numel());
  }
  return call.finish();
}

}  // namespace kernelry
