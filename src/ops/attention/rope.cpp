#include <cmath>
#include <numbers>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/attention.hpp>

#include "ops/attention/heads.hpp"

namespace kernelry {
namespace {

#include "ops/attention/rope_plan.kr"

const Operator& declare_rope(decltype(rope) function, const char* name, const char* inputs,
                             const char* results, const char* help) {
  return declare(function,
                 {.name = name,
                  .family = "attention",
                  .inputs = inputs,
                  .results = results,
                  .dtypes = attention_dtypes,
                  .help = help},
                 {{"base", &RopeOptions::base},
                  {"factor", &RopeOptions::factor},
                  {"pairing", &RopeOptions::pairing, "halves, adjacent"}});
}

const Operator& rope_op = declare_rope(
    rope, "rope", "x, index positions, statistic frequencies?", "y",
    "Rotary position embedding: turns pairs along x's last dim by their position times a frequency.");
const Operator& rope_backward_op =
    declare_rope(rope_backward, "rope_backward", "g, index positions, statistic frequencies?", "dx",
                 "The gradient of rope.");

const KernelTemplate rope_kernel({.module = "attention",
                                  .operation = "rope",
                                  .file = "ops/attention/rope.kr",
                                  .dtypes = attention_dtypes.list(),
                                  .constants = {{"PACK", 4},
                                                {"HALVES", 1},
                                                {"INDEX", static_cast<int>(DType::i64), true},
                                                KernelTemplate::presence_of("frequencies")}});

std::uint64_t as_fraction(double x) {
  return x >= 1 ? UINT64_MAX : static_cast<std::uint64_t>(std::ldexp(x, 64));
}

/// With dims of 1 after the first, or before a matrix's.
Shape with_rank(const Shape& shape, int rank, int kept_first) {
  Shape longer;
  for (int d = 0; d < rank; ++d) {
    const int missing = rank - shape.size();
    longer.push_back(d < kept_first ? shape[d] : d < kept_first + missing ? 1 : shape[d - missing]);
  }
  return longer;
}

/// With the shape of x's rows.
Tensor positions_of_rows(const Call& call, const Tensor& x, const Tensor& positions) {
  const Shape rows(std::span(x.shape().begin(), x.rank() - 1));
  const Tensor given = positions.rank() == 2 && x.rank() == 4
                           ? positions.reshape(with_rank(positions.shape(), 3, 1))
                           : positions;
  call.check(broadcast_shapes(given.shape(), rows) == rows,
             "positions has shape {}, and must be [length] or [batch, length], or broadcast to {}",
             positions.shape(), rows);
  return given.expand(rows).reshape(with_rank(rows, 3, 0));
}

Tensor turn(const Operator& op, int sign, const Tensor& x, const Tensor& positions, const Tensor& frequencies,
            const RopeOptions& options) {
  Call call(op, {x, positions, frequencies}, options);
  call.check(x.rank() >= 2 && x.rank() <= 4 && x.size(-1) % 2 == 0 && x.size(-1) <= 2 << PAIR_BITS,
             "the input has shape {}, and must have 2 to 4 dims, the last even and at most {}", x.shape(),
             2 << PAIR_BITS);
  const std::int64_t all_pairs = x.size(-1) / 2, pairs = frequencies ? frequencies.numel() : all_pairs;
  call.check(!frequencies || (frequencies.rank() == 1 && pairs <= all_pairs),
             "frequencies has shape {}, and must be a vector of at most {}", frequencies.shape(), all_pairs);
  call.check(options.base >= 1 && options.factor >= 1,
             "base is {} and factor is {}, and each must be 1 or more", options.base, options.factor);
  const bool by_halves = call.choice("pairing", options.pairing) == 0;
  const Tensor at = positions_of_rows(call, x, positions);
  const Tensor& result = call.output(options.out, x.shape(), x.dtype(), Writes::elementwise);
  if (x.numel() == 0) return call.finish();

  const Shape shape = with_rank(x.shape(), 4, 0);
  const Tensor input = (x.strides()[x.rank() - 1] == 1 ? x : x.contiguous()).reshape(shape);
  const auto write = [&](const Tensor& target) {
    const Tensor y = target.reshape(shape);
    const Device device = call.device();
    // A short call needs all the threads that it can have.
    const bool is_long = x.numel() >= 1 << 18;
    const bool has_packs = is_long && !device.is_cpu() && pairs % 4 == 0 && all_pairs % 4 == 0 &&
                           holds_packs(input, 3, 4) && holds_packs(y, 3, 4);
    const std::int64_t depth = (is_long || device.is_cpu()) && at.strides()[1] == 0 ? 16 : 1;
    RopePlan plan{strides_of(input),
                  strides_of(y),
                  strides_of(at),
                  shape[2],
                  ceil_div(shape[1], depth),
                  shape[1],
                  depth,
                  pairs,
                  as_fraction(0.5 * std::numbers::inv_pi / options.factor),
                  {},
                  sign};
    for (int bit = 0; 1 << bit < pairs; ++bit)
      plan.ratios[bit] =
          as_fraction(std::pow(options.base, -std::ldexp(1, bit) / static_cast<double>(pairs)));
    const int pack = has_packs ? 4 : 1;
    const PlaceLaunch each(device, shape[0] * ceil_div(shape[1], depth) * shape[2], all_pairs / pack);
    rope_kernel
        .get(device, x.dtype(), each.group,
             {pack, by_halves, static_cast<int>(at.dtype()), bool(frequencies)})
        .launch(each.groups, input, at, frequencies, y, plan, each.places);
  };
  result.strides()[x.rank() - 1] == 1 ? write(result) : write_contiguous(result, write);
  return call.finish();
}

}  // namespace

Tensor rope(const Tensor& x, const Tensor& positions, const Tensor& frequencies, const RopeOptions& options) {
  return turn(rope_op, 1, x, positions, frequencies, options);
}

Tensor rope_backward(const Tensor& g, const Tensor& positions, const Tensor& frequencies,
                     const RopeOptions& options) {
  return turn(rope_backward_op, -1, g, positions, frequencies, options);
}

}  // namespace kernelry
