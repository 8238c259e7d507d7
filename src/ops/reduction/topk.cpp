#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

namespace kernelry {
namespace {

const Operator& topk_op =
    declare(topk,
            {.name = "topk",
             .family = "reduction",
             .inputs = "x",
             .results = "values, indices",
             .help = "The k greatest values along dim, in order, and their i64 indices. A NaN is the "
                     "greatest, and equal values keep their order."},
            {{"dim", &TopkOptions::dim}, {"k", &TopkOptions::k}});

KernelTemplate::Description topk_step(const char* file, const char* name, DTypeSet dtypes = floats) {
  return {.module = "reduction",
          .operation = "topk",
          .variant = name,
          .file = file,
          .entry_point = name,
          .dtypes = dtypes.list()};
}

const KernelTemplate count_digits(topk_step("ops/reduction/topk_select.kr", "count_digits"));
const KernelTemplate settle_digit(topk_step("ops/reduction/topk_select.kr", "settle_digit", {DType::f32}));
const KernelTemplate collect_chosen(topk_step("ops/reduction/topk_select.kr", "collect"));
const KernelTemplate select_at_once(topk_step("ops/reduction/topk_select.kr", "select_at_once"));
const KernelTemplate sort_runs(topk_step("ops/reduction/topk_sort.kr", "sort_runs"));
const KernelTemplate merge_runs(topk_step("ops/reduction/topk_sort.kr", "merge_runs"));
const KernelTemplate keep_in_heap(topk_step("ops/reduction/topk_heap.kr", "keep_in_heap"));

/// As BINS, ITEMS, FIELDS and SLOTS in the kernels.
constexpr std::int64_t digit_bins = 256;
constexpr std::int64_t select_items = 16;
constexpr std::int64_t state_fields = 3;
constexpr std::int64_t sort_slots = 1024;

class Topk {
public:
  Topk(const AroundDim& around, std::int64_t k, const Tensor& x)
      : x_(x),
        threads_(group_size(x.device())),
        lines_{around.outer * around.inner,
               around.length,
               around.inner,
               k,
               {x.strides()[0], x.strides()[1], x.strides()[2]}} {}

  void by_heap(const TopkResult& results) const {
    const Tensor keys = Tensor::empty(results.indices.shape(),
                                      x_.dtype() == DType::f64 ? DType::u64 : DType::u32, x_.device());
    keep_in_heap.get(x_.device(), x_.dtype(), {1})
        .launch(Groups{lines_.count}, x_, results.values, results.indices, keys, lines_);
  }

  void by_sorting(const TopkResult& results) const {
    const bool selects = lines_.length > sort_slots || (lines_.length > 128 && 2 * lines_.k <= lines_.length);
    const std::int64_t count = selects ? lines_.k : lines_.length;
    const int all_bits = std::bit_width<std::uint64_t>(count - 1);
    const int run_bits = std::min<int>(all_bits, std::countr_zero<std::uint64_t>(sort_slots));
    // Each merge moves the places to the other buffer, and the last must leave them in the result.
    Tensor places = results.indices;
    Tensor spare = all_bits > run_bits ? Tensor::empty(places.shape(), DType::i64, x_.device()) : Tensor();
    if ((all_bits - run_bits) % 2 == 1) std::swap(places, spare);

    if (count < lines_.length) select(places);
    const std::int64_t runs = lines_.count * ceil_div(count, std::int64_t{1} << run_bits);
    kernel(sort_runs).launch(Groups{ceil_div(runs, sort_slots >> run_bits)}, x_, results.values, places,
                             lines_, count, run_bits);
    for (std::int64_t run = sort_slots; run < count; run *= 2) {
      std::swap(places, spare);
      kernel(merge_runs).launch(Items{places.numel()}, x_, results.values, places, spare, lines_, run);
    }
  }

private:
  const Kernel& kernel(const KernelTemplate& step) const {
    return step.get(x_.device(), x_.dtype(), {threads_});
  }

  void select(const Tensor& places) const {
    const Device device = x_.device();
    if (lines_.length <= threads_ * select_items) {
      const auto threads =
          std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(ceil_div(lines_.length, select_items), 32));
      return select_at_once.get(device, x_.dtype(), {static_cast<std::int64_t>(threads)})
          .launch(Groups{lines_.count}, x_, places, lines_);
    }
    const Tensor state =
        full({.shape = lines_.count * state_fields, .value = 0, .dtype = DType::i64, .device = device});
    const Tensor counts =
        full({.shape = lines_.count * digit_bins, .value = 0, .dtype = DType::u32, .device = device});
    const Groups parts{lines_.count * ceil_div(lines_.length, threads_ * select_items)};
    const auto settle = [&](int of_place, int first_bit, int last_bit) {
      for (int shift = first_bit / 8 * 8; shift + 8 > last_bit; shift -= 8) {
        const std::array digit{of_place, shift};
        kernel(count_digits).launch(parts, x_, state, counts, lines_, digit);
        settle_digit.get(device, DType::f32, {threads_})
            .launch(Groups{lines_.count}, state, counts, lines_, digit);
      }
    };
    // As an f32, an f16 ends in 13 zeros and a bf16 in 16.
    settle(0, x_.dtype() == DType::f64 ? 63 : 31,
           x_.dtype() == DType::f16    ? 13
           : x_.dtype() == DType::bf16 ? 16
                                       : 0);
    settle(1, std::bit_width<std::uint64_t>(lines_.length - 1) - 1, 0);
    kernel(collect_chosen).launch(parts, x_, state, counts, places, lines_);
  }

  const Tensor& x_;
  int threads_;
  struct {
    std::int64_t count, length, inner, k;
    std::array<std::int64_t, 3> strides;
  } lines_;
};

const Variants<const Topk&, const TopkResult&> topk_variants(
    "topk", {{"cpu", VariantKind::cpu_kernel, &Topk::by_heap},
             {"portable", VariantKind::portable, &Topk::by_sorting}});

}  // namespace

TopkResult topk(const Tensor& x, const TopkOptions& options) {
  Call call(topk_op, {x}, options);
  const int dim = call.dim(options.dim, x.rank());
  const AroundDim lines(x.shape(), dim);
  const std::int64_t k = *options.k;
  const std::int64_t least = x.rank() == 0 ? 1 : 0;
  call.check(k >= least && k <= lines.length, "k is {}, and must be from {} to {} for dim {} of shape {}", k,
             least, lines.length, dim, x.shape());
  call.check(lines.length <= UINT32_MAX, "x has shape {}, and dim {} must be below 2^32", x.shape(), dim);
  const Shape shape = with_size(x.shape(), dim, k);
  const TopkResult results{call.output(options.out.values, shape, x.dtype(), Writes::contiguous),
                           call.output(options.out.indices, shape, DType::i64, Writes::contiguous)};
  if (results.values.numel() == 0) return call.finish<TopkResult>();
  const Tensor values = call.input(x).reshape({lines.outer, lines.length, lines.inner});
  topk_variants.run({call.device()}, Topk(lines, k, values), results);
  return call.finish<TopkResult>();
}

}  // namespace kernelry
