// scaled_dot_product_attention.
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>

#include "generator.hpp"
#include "operators.hpp"

namespace kernelry::pytorch {
namespace {

/// What the fused kernels do not take, PyTorch composes from matmul and softmax.
std::int64_t choose_attention(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
                              const std::optional<at::Tensor>& mask, double, bool is_causal,
                              std::optional<double>, bool shares_heads) {
  constexpr int widest = 256;
  const auto fits = [&](const at::Tensor& x) {
    return x.dim() == 4 && x.sym_numel() > 0 && x.sym_size(3) <= widest && x.sym_size(0) == q.sym_size(0);
  };
  const bool has_mask = mask && mask->defined();
  const bool is_fused =
      at::globalContext().userEnabledOverrideableSDP() && q.is_floating_point() &&
      q.scalar_type() != at::kDouble && fits(q) && fits(k) && fits(v) && k.sym_size(1) == v.sym_size(1) &&
      (shares_heads ? q.sym_size(1) % k.sym_size(1) == 0 : q.sym_size(1) == k.sym_size(1)) &&
      !(has_mask && (is_causal || (mask->requires_grad() && at::GradMode::is_enabled())));
  return static_cast<std::int64_t>(is_fused ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

/// PyTorch's first query stands at the first key, and ours last at the last. They agree on a square.
Tensor mask_for(const Tensor& q, const Tensor& k, const Tensor& mask, bool is_causal) {
  if (!is_causal || q.size(2) == k.size(2)) return mask;
  return tril(
      full({.shape = {q.size(2), k.size(2)}, .value = 1, .dtype = DType::boolean, .device = q.device()}));
}

auto attend(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& given_mask, double p,
            bool is_causal, bool, std::optional<double> scale) {
  Tensor offset = Tensor::empty({}, DType::i64, q.device());
  if (p > 0) {
    const Varying drawn = draw({}, to_torch(q.device()).index());
    offset = drawn.tensor()
                 ? drawn.tensor()
                 : full({.shape = Shape(), .value = drawn.value(), .dtype = DType::i64, .out = offset});
  }
  const Tensor mask = mask_for(q, k, given_mask, is_causal);
  const auto [y, lse] = attention(q, k, v, mask,
                                  {.causal = is_causal && !mask,
                                   .scale = scale,
                                   .p = p,
                                   .offset = p > 0 ? offset : Varying<std::int64_t>()});
  const Tensor unused_seed = empty_like(offset);
  return std::tuple(y, lse, Tensor(), Tensor(), q.size(2), k.size(2), unused_seed, offset, Tensor());
}

std::array<Tensor, 4> attend_backward(const Tensor& g, const Tensor& q, const Tensor& k, const Tensor& v,
                                      const Tensor& given_mask, std::array<bool, 4>, const Tensor& y,
                                      const Tensor& lse, const at::Tensor&, const at::Tensor&, std::int64_t,
                                      std::int64_t, double p, bool is_causal, const at::Tensor&,
                                      const Tensor& offset, std::optional<double> scale) {
  const Tensor mask = mask_for(q, k, given_mask, is_causal);
  const auto [dq, dk, dv] = attention_backward(g, q, k, v, y, lse, mask,
                                               {.causal = is_causal && !mask,
                                                .scale = scale,
                                                .p = p,
                                                .offset = p > 0 ? offset : Varying<std::int64_t>()});
  return {dq, dk, dv, Tensor()};
}

const Implement attention_operators[] = {
    {"_fused_sdp_choice", choose_attention},
    {"_scaled_dot_product_fused_attention_overrideable", attend, Refused::raises},
    {"_scaled_dot_product_fused_attention_overrideable_backward", attend_backward, Refused::raises},
};

[[maybe_unused]] const bool registers_choice = [] {
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention);
  return true;
}();

}  // namespace
}  // namespace kernelry::pytorch
