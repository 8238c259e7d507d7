// Attention and what surrounds it. Tensors are [batch, heads, length, dim]. docs/language_models.md has the
// rules.
#pragma once

#include <kernelry/attributes.hpp>

namespace kernelry {

struct AttentionResult {
  Tensor y;
  /// The log of each query's sum of exponentials, in f32.
  Tensor lse;
};

struct AttentionGradients {
  Tensor dq;
  Tensor dk;
  Tensor dv;
};

template <class Results>
struct BasicAttentionOptions {
  /// The last query stands at the last key, and none sees a later key.
  bool causal = false;
  /// By default, one over the root of q's dim.
  std::optional<double> scale;
  /// A query sees only the keys that are fewer places away than this.
  std::optional<std::int64_t> window;
  /// Each scaled score becomes softcap * tanh(score / softcap).
  std::optional<double> softcap;
  /// Of dropping a weight.
  double p = 0;
  std::int64_t seed = 0;
  Varying<std::int64_t> offset = 0;
  Results out;
};

using AttentionOptions = BasicAttentionOptions<AttentionResult>;
using AttentionBackwardOptions = BasicAttentionOptions<AttentionGradients>;

/// softmax(scale q k^T + mask) v. k and v may have fewer heads than q. The mask may be absent.
KERNELRY_API AttentionResult attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                       const Tensor& mask = {}, const AttentionOptions& options = {});
KERNELRY_API AttentionGradients attention_backward(const Tensor& g, const Tensor& q, const Tensor& k,
                                                   const Tensor& v, const Tensor& y, const Tensor& lse,
                                                   const Tensor& mask = {},
                                                   const AttentionBackwardOptions& options = {});

struct PagedAttentionOptions {
  bool causal = true;
  std::optional<double> scale;
  std::optional<std::int64_t> window;
  std::optional<double> softcap;
  Tensor out;
};

/// The pages are [pages, heads, page size, dim]. Sequence b has lengths[b] keys, in the pages that row b of
/// the table names.
KERNELRY_API Tensor paged_attention(const Tensor& q, const Tensor& k_pages, const Tensor& v_pages,
                                    const Tensor& page_table, const Tensor& lengths,
                                    const PagedAttentionOptions& options = {});

struct KvCacheOptions {};

/// Makes k and v the last keys and values of each sequence. It returns k_pages.
KERNELRY_API Tensor write_kv_cache(const Tensor& k_pages, const Tensor& v_pages, const Tensor& k,
                                   const Tensor& v, const Tensor& page_table, const Tensor& lengths,
                                   const KvCacheOptions& options = {});

struct RopeOptions {
  /// Pair i of n turns by base^(-i / n) radians for each position, unless the frequencies are given.
  double base = 10000;
  /// It divides every frequency.
  double factor = 1;
  /// "halves" pairs element i with i + n, and "adjacent" pairs 2i with 2i + 1.
  std::string pairing = "halves";
  Tensor out;
};

/// Turns pairs along x's last dim. With n frequencies, which may be absent, only the first 2n elements turn.
KERNELRY_API Tensor rope(const Tensor& x, const Tensor& positions, const Tensor& frequencies = {},
                         const RopeOptions& options = {});
KERNELRY_API Tensor rope_backward(const Tensor& g, const Tensor& positions, const Tensor& frequencies = {},
                                  const RopeOptions& options = {});

}  // namespace kernelry
