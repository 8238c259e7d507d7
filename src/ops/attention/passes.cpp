#include "ops/attention/passes.hpp"

#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/reduction.hpp>

#include "ops/attention/tiling.hpp"

namespace kernelry {
namespace {

using Constant = KernelTemplate::Constant;

KernelTemplate tile_kernel(const char* operation, const char* variant, const char* file,
                           const char* entry_point, AttentionPass pass,
                           const std::vector<Constant>& own = {}) {
  std::vector<Constant> constants{{"ROWS", 16},
                                  {"KEYS", 32},
                                  {"WIDTH", 32},
                                  {"VALUE_WIDTH", 32},
                                  {"DIM", 32},
                                  {"VALUE_DIM", 32},
                                  {"SLICES", 1},
                                  {"STAGES", 2},
                                  {"HOLDS_IN_REGISTERS", 0},
                                  {"KR_RESIDENT_GROUPS", 0},
                                  {"SHARING", 2},
                                  {"PACKED", 1},
                                  {"CAPPED", 0},
                                  {"KR_TENSOR_CORES", 2},
                                  {"MASK", static_cast<int>(DType::u8), true},
                                  KernelTemplate::presence_of("mask"),
                                  KernelTemplate::presence_of("seen"),
                                  KernelTemplate::presence_of("sights"),
                                  KernelTemplate::presence_of("offset")};
  constants.insert(constants.end(), own.begin(), own.end());
  return KernelTemplate({.module = "attention",
                         .operation = operation,
                         .variant = variant,
                         .file = file,
                         .entry_point = entry_point,
                         .dtypes = attention_dtypes.list(),
                         .workgroup_size = {64},
                         .defines = {{"HOLDS_KEYS", pass == AttentionPass::key_gradients ? "1" : "0"}},
                         .constants = std::move(constants)});
}

const KernelTemplate forward_kernel =
    tile_kernel("attention", "", "ops/attention/forward.kr", "attend", AttentionPass::forward,
                {{"RAW", 1},
                 {"RESULT", static_cast<int>(DType::f32), true},
                 {"INDEX", static_cast<int>(DType::i64), true},
                 KernelTemplate::presence_of("table"),
                 KernelTemplate::presence_of("lengths")});
const KernelTemplate query_kernel = tile_kernel("attention_backward", "queries", "ops/attention/backward.kr",
                                                "query_gradient", AttentionPass::query_gradient);
const KernelTemplate key_kernel = tile_kernel("attention_backward", "keys", "ops/attention/backward.kr",
                                              "key_gradients", AttentionPass::key_gradients);
const KernelTemplate merge_kernel({.module = "attention",
                                   .operation = "attention",
                                   .variant = "merge",
                                   .file = "ops/attention/merge.kr",
                                   .dtypes = attention_dtypes.list()});
const KernelTemplate statistics_kernel({.module = "attention",
                                        .operation = "attention_backward",
                                        .variant = "statistics",
                                        .file = "ops/attention/statistics.kr",
                                        .dtypes = attention_dtypes.list(),
                                        .workgroup_size = {128}});

const Reduction sight({.module = "attention",
                       .name = "sight",
                       .dtypes = attention_dtypes,
                       .file = "ops/attention/sight.kr",
                       .inputs = "auto x",
                       .state = "i64 first, i64 last, i64 plain",
                       .outputs = "i64 first, i64 end, i64 plain_end"});

/// The CPU's vectors are across its threads, so it takes no packs.
bool takes_packs(const Tensor& x) {
  return !x.device().is_cpu() && x.size(3) * item_size(x.dtype()) % 16 == 0;
}

bool has_plain_rows(const Tensor& x) {
  return x.numel() == 0 || (takes_packs(x) ? holds_packs(x, 3) : x.strides()[3] == 1 || x.size(3) == 1);
}

/// x itself if the kernels can take its rows as they lie, and else a new tensor.
Tensor room_for(const Tensor& x) {
  return has_plain_rows(x) ? x : Tensor::empty(x.shape(), x.dtype(), x.device());
}

Tensor copied_to(const Tensor& target, const Tensor& source) {
  if (!same_view(target, source)) target.copy_from(source);
  return target;
}

Tensor with_plain_rows(const Tensor& x) { return copied_to(room_for(x), x); }

Tensor sights_of(Call& call, const Tensor& mask) {
  Tensor sights = Tensor::empty(with_size(mask.shape(), 3, 3), DType::i64, mask.device());
  sight.run(call, 1 << 3, {mask}, {sights.select(3, 0), sights.select(3, 1), sights.select(3, 2)});
  return sights;
}

/// The tensors and the plan that every pass's kernel takes.
class Pass {
public:
  Pass(const Attention& attention, bool on_tensor_cores)
      : q_(with_plain_rows(attention.q)),
        k_(with_plain_rows(attention.k)),
        v_(with_plain_rows(attention.v)),
        offset_(attention.offset),
        plan_(attention.plan),
        sharing_(q_.size(1) / plan_.key_heads),
        on_tensor_cores_(on_tensor_cores) {
    if (attention.mask && plan_.keys > 0 && size().rows > 0) take_mask(attention.call, attention.mask);
    plan_.q = strides_of(q_), plan_.k = strides_of(k_), plan_.v = strides_of(v_);
  }

  AttentionSize size() const {
    return {q_.size(0) * plan_.key_heads, plan_.queries * sharing_, plan_.keys, q_.size(3), v_.size(3)};
  }

  AttentionTiling tiling(AttentionPass pass) const {
    return choose_attention_tiling(q_.device(), q_.dtype(), on_tensor_cores_, pass, size());
  }

  /// Whether each product is only multiplied by a positive scale, so that its greatest stays so.
  bool is_raw() const {
    return plan_.cap == 0 && std::isnormal(plan_.scale) && plan_.scale > 0 &&
           !(mask_ && is_floating(mask_.dtype()));
  }

  void launch(const KernelTemplate& kernel, const AttentionTiling& tiles, List<std::int64_t> own_constants,
              std::int64_t count, const auto&... arguments) const {
    std::vector<std::int64_t> constants{tiles.rows,
                                        tiles.keys,
                                        tiles.width,
                                        tiles.value_width,
                                        q_.size(3),
                                        v_.size(3),
                                        tiles.slices,
                                        tiles.stages,
                                        tiles.holds_in_registers,
                                        tiles.resident_groups,
                                        sharing_,
                                        takes_packs(q_) && takes_packs(v_),
                                        plan_.cap > 0,
                                        on_tensor_cores_ ? 2 : 0,
                                        static_cast<int>(mask_ ? mask_.dtype() : DType::u8),
                                        bool(mask_),
                                        bool(mask_),
                                        bool(mask_),
                                        bool(offset_)};
    constants.insert(constants.end(), own_constants.begin(), own_constants.end());
    if (count == 0) return;
    kernel.get(q_.device(), q_.dtype(), {tiles.threads}, constants)
        .launch(Groups{count, size().key_heads, tiles.parts * tiles.slices}, mask_, seen_, sights_, offset_,
                plan_, q_, k_, v_, arguments...);
  }

private:
  void take_mask(Call& call, Tensor mask) {
    if (mask.dtype() == DType::boolean) mask = reinterpret(mask, DType::u8, mask.shape(), mask.strides());
    for (int dim = 0; dim < 4; ++dim) mask = mask.strides()[dim] == 0 ? mask.slice(dim, 0, 1) : mask;
    const std::int64_t sharers = mask.size(1) > 1 ? sharing_ : 1;
    const Tensor by_key_head =
        mask.reshape({mask.size(0), mask.size(1) / sharers, sharers, mask.size(2), mask.size(3)});
    seen_ = sharers * mask.size(2) == 1 ? mask.select(2, 0) : amax(by_key_head, {.dim = {2, 3}});
    seen_ = seen_.expand(with_size(seen_.shape(), 2, plan_.keys))
                .contiguous()
                .expand({q_.size(0), plan_.key_heads, plan_.keys});
    mask_ = mask.expand(with_size(q_.shape(), 3, plan_.keys));
    sights_ = sights_of(call, mask.expand(with_size(mask.shape(), 3, plan_.keys)))
                  .expand(with_size(q_.shape(), 3, 3));
    plan_.mask = strides_of(mask_), plan_.mask_column = mask_.strides()[3],
    plan_.sights = strides_of(sights_);
    plan_.seen_batch = seen_.strides()[0], plan_.seen_head = seen_.strides()[1];
  }

  Tensor q_, k_, v_, offset_, mask_, seen_, sights_;
  AttentionPlan plan_;
  std::int64_t sharing_;
  bool on_tensor_cores_;
};

using PassWork = std::function<void(const Pass&)>;

const Variants<const Attention&, const PassWork&> attention_variants(
    "attention",
    {{"tensor_cores", VariantKind::portable,
      [](const Attention& it, const PassWork& work) { work(Pass(it, true)); },
      [](const Attention& it, const PassWork&) {
        return fit_if(it.q.dtype() != DType::f32 && has_matrix_unit(it.q.device(), it.q.dtype()));
      }},
     {"simt", VariantKind::portable,
      [](const Attention& it, const PassWork& work) { work(Pass(it, false)); }}});

void run_passes(const Attention& attention, const PassWork& work) {
  const Tensor& q = attention.q;
  attention_variants.run(
      {q.device(), q.dtype(), {q.size(0), q.size(1), q.size(2), attention.plan.keys, q.size(3)}}, attention,
      work);
}

void attend(const Pass& pass, const Tensor& y, const Tensor& lse, const PageTable& pages) {
  const AttentionTiling tiles = pass.tiling(AttentionPass::forward);
  const auto launch = [&](const Tensor& to_y, const Tensor& to_lse) {
    const DType index = pages.table ? pages.table.dtype() : DType::i64;
    pass.launch(forward_kernel, tiles,
                {pass.is_raw(), static_cast<int>(to_y.dtype()), static_cast<int>(index), bool(pages.table),
                 bool(pages.table)},
                ceil_div(pass.size().rows, tiles.rows), pages.table, pages.lengths, pages.paging, to_y,
                strides_of(to_y), to_lse, strides_of(to_lse));
  };
  if (tiles.parts == 1) return launch(y, lse);
  const auto parts_of = [&](const Tensor& x) {
    return Tensor::empty(with_size(x.shape(), 0, tiles.parts * x.size(0)), DType::f32, x.device());
  };
  const Tensor part_y = parts_of(y), part_lse = parts_of(lse);
  launch(part_y, part_lse);
  const PlaceLaunch each(y.device(), lse.numel(), y.size(3), 128);
  merge_kernel.get(y.device(), y.dtype(), each.group)
      .launch(each.groups, part_y, part_lse, y, strides_of(y), lse, strides_of(lse), each.places, tiles.parts,
              lse.numel(), Divisor(y.size(1)), Divisor(y.size(2)));
}

Tensor row_statistics(const Attention& attention, const AttentionSize& size, const Tensor& g,
                      const AttentionResult& saved) {
  Tensor statistics =
      Tensor::empty({size.key_heads, STATISTICS, round_up(size.rows, MOST_ROWS)}, DType::f32, g.device());
  if (size.rows == 0) return statistics;
  const std::int64_t key_heads = attention.plan.key_heads;
  const Tensor y = with_plain_rows(saved.y);
  statistics_kernel.get(g.device(), g.dtype())
      .launch(Items{STATISTIC_LANES * statistics.size(2), size.key_heads}, g, strides_of(g), y, strides_of(y),
              saved.lse, strides_of(saved.lse), statistics, key_heads, g.size(1) / key_heads, g.size(2),
              g.size(3));
  return statistics;
}

}  // namespace

void Attention::forward(const AttentionResult& results, const PageTable& pages) const {
  const Tensor lse =
      results.lse ? results.lse : Tensor::empty({q.size(0), q.size(1), q.size(2)}, DType::f32, q.device());
  if (lse.numel() == 0) return;
  const Tensor y = room_for(results.y);
  run_passes(*this, [&](const Pass& pass) { attend(pass, y, lse, pages); });
  copied_to(results.y, y);
}

void Attention::backward(const Tensor& g, const AttentionResult& saved,
                         const AttentionGradients& results) const {
  if (k.size(0) == 0 || k.size(1) == 0) return;
  const Tensor gradient = with_plain_rows(g);
  const Tensor dq = room_for(results.dq), dk = room_for(results.dk), dv = room_for(results.dv);
  run_passes(*this, [&](const Pass& pass) {
    const AttentionSize size = pass.size();
    const Tensor statistics = row_statistics(*this, size, gradient, saved);
    const AttentionTiling of_queries = pass.tiling(AttentionPass::query_gradient);
    pass.launch(query_kernel, of_queries, {}, ceil_div(size.rows, of_queries.rows), gradient,
                strides_of(gradient), statistics, dq, strides_of(dq));
    const AttentionTiling of_keys = pass.tiling(AttentionPass::key_gradients);
    pass.launch(key_kernel, of_keys, {}, ceil_div(size.keys, of_keys.keys), gradient, strides_of(gradient),
                statistics, dk, strides_of(dk), dv, strides_of(dv));
  });
  copied_to(results.dq, dq), copied_to(results.dk, dk), copied_to(results.dv, dv);
}

}  // namespace kernelry
