#include <kernelry/ops/attention.hpp>

#include <cmath>

#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/shapes.hpp>

#include "ops/attention/passes.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t widest_head = 256;

template <class Function, class Options>
const Operator& declare_attention(Function function, const Description& description,
                                  std::type_identity<Options>) {
  return declare(function, description,
                 {{"causal", &Options::causal},
                  {"scale", &Options::scale},
                  {"window", &Options::window},
                  {"softcap", &Options::softcap},
                  {"p", &Options::p},
                  any_bits({"seed", &Options::seed}),
                  any_bits({"offset", &Options::offset})});
}

const Operator& attention_op = declare_attention(
    attention,
    {.name = "attention",
     .family = "attention",
     .inputs = "q, k, v, mask mask?",
     .results = "y, lse",
     .dtypes = attention_dtypes,
     .help = "softmax(scale q k^T + mask) v on [batch, heads, length, dim], and each softmax's log-sum-exp."},
    std::type_identity<AttentionOptions>());
const Operator& attention_backward_op =
    declare_attention(attention_backward,
                      {.name = "attention_backward",
                       .family = "attention",
                       .inputs = "g, q, k, v, y, statistic lse, mask mask?",
                       .results = "dq, dk, dv",
                       .dtypes = attention_dtypes,
                       .help = "The gradients of attention, from its results."},
                      std::type_identity<AttentionBackwardOptions>());
const Operator& paged_attention_op =
    declare(paged_attention,
            {.name = "paged_attention",
             .family = "attention",
             .inputs = "q, k_pages, v_pages, index page_table, index lengths",
             .dtypes = attention_dtypes,
             .help = "Attention over sequences of different lengths, whose keys and values lie in pages."},
            {{"causal", &PagedAttentionOptions::causal},
             {"scale", &PagedAttentionOptions::scale},
             {"window", &PagedAttentionOptions::window},
             {"softcap", &PagedAttentionOptions::softcap}});

/// k and v have four dims, and differ at most in the last.
Attention plan_attention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, std::int64_t keys,
                         const auto& options) {
  const std::int64_t heads = k.size(1), width = q.size(3), far = q.size(2) + keys;
  call.check(k.size(3) == width, "q has a dim of {} and the keys have {}, and they must be equal", width,
             k.size(3));
  call.check(std::max(width, v.size(3)) <= widest_head,
             "q has a dim of {} and the values have {}, and the most is {}", width, v.size(3), widest_head);
  call.check(heads > 0 ? q.size(1) % heads == 0 && q.size(1) > 0 : q.size(1) == 0,
             "q has {} heads, which the keys' {} must share evenly", q.size(1), heads);
  const double scale = options.scale.value_or(1 / std::sqrt(std::max<std::int64_t>(width, 1)));
  call.check(std::isfinite(static_cast<float>(scale)), "scale is {}, and must be finite", scale);
  const auto cap = static_cast<float>(options.softcap.value_or(1));
  call.check(cap > 0 && std::isnormal(cap), "softcap is {}, and must be positive and finite", cap);
  const std::int64_t window = options.window.value_or(far + 1);
  call.check(window > 0, "window is {}, and must be 1 or more", window);
  const std::int64_t reach = std::min(window - 1, far);
  return {.call = call,
          .q = q,
          .k = k,
          .v = v,
          .plan = {.key_heads = heads,
                   .queries = q.size(2),
                   .keys = keys,
                   .before = reach,
                   .after = options.causal ? 0 : reach,
                   .scale = static_cast<float>(scale),
                   .cap = options.softcap ? cap : 0,
                   .kept_scale = 1}};
}

Attention plan_with_mask(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                         const auto& options) {
  check_heads(call, "q", q), check_heads(call, "k", k), check_heads(call, "v", v);
  call.check(k.size(0) == q.size(0), "q has a batch of {} and k has {}, and they must be equal", q.size(0),
             k.size(0));
  call.check_shape(v, with_size(k.shape(), 3, v.size(3)));
  Attention planned = plan_attention(call, q, k, v, k.size(2), options);
  if (mask) {
    const Shape scores = with_size(q.shape(), 3, k.size(2));
    call.check(broadcast_shapes(mask.shape(), scores) == scores,
               "mask has shape {}, and must broadcast to {}", mask.shape(), scores);
    planned.mask = mask.expand(scores);
  }
  call.check(options.p >= 0 && options.p <= 1, "p is {}, and must be in [0, 1]", options.p);
  if (options.p == 0) return planned;
  call.check_advances("offset", options.offset.tensor());
  planned.offset = call.varying("offset", options.offset, DType::i64);
  planned.plan.seed = options.seed;
  planned.plan.least_kept = static_cast<std::uint32_t>(std::lround(options.p * 0x1p16));
  planned.plan.kept_scale = options.p < 1 ? static_cast<float>(1 / (1 - options.p)) : 0;
  return planned;
}

Shape result_shape(const Tensor& q, const Tensor& v) { return with_size(q.shape(), 3, v.size(3)); }
Shape rows_shape(const Tensor& q) { return {q.size(0), q.size(1), q.size(2)}; }

}  // namespace

AttentionResult attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                          const AttentionOptions& options) {
  Call call(attention_op, {q, k, v, mask}, options);
  const Attention planned = plan_with_mask(call, q, k, v, mask, options);
  planned.forward({call.output_like(q, options.out.y, result_shape(q, v), q.dtype()),
                   call.output(options.out.lse, rows_shape(q), DType::f32)});
  return call.finish<AttentionResult>();
}

AttentionGradients attention_backward(const Tensor& g, const Tensor& q, const Tensor& k, const Tensor& v,
                                      const Tensor& y, const Tensor& lse, const Tensor& mask,
                                      const AttentionBackwardOptions& options) {
  Call call(attention_backward_op, {g, q, k, v, y, lse, mask}, options);
  const Attention planned = plan_with_mask(call, q, k, v, mask, options);
  call.check_shape(g, result_shape(q, v));
  call.check_shape(y, result_shape(q, v));
  call.check_shape(lse, rows_shape(q));
  const auto gradient_of = [&](const Tensor& x, const Tensor& out) {
    return call.output_like(x, out, x.shape(), x.dtype());
  };
  planned.backward(
      g, {y, lse},
      {gradient_of(q, options.out.dq), gradient_of(k, options.out.dk), gradient_of(v, options.out.dv)});
  return call.finish<AttentionGradients>();
}

Tensor paged_attention(const Tensor& q, const Tensor& k_pages, const Tensor& v_pages,
                       const Tensor& page_table, const Tensor& lengths,
                       const PagedAttentionOptions& options) {
  Call call(paged_attention_op, {q, k_pages, v_pages, page_table, lengths}, options);
  check_heads(call, "q", q);
  const PageTable pages(call, k_pages, v_pages, page_table, lengths, q.size(0));
  const Attention planned =
      plan_attention(call, q, k_pages, v_pages, page_table.size(1) * k_pages.size(2), options);
  planned.forward({call.output_like(q, options.out, result_shape(q, v_pages), q.dtype())}, pages);
  return call.finish();
}

}  // namespace kernelry
