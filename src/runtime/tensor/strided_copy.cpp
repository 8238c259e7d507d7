#include "runtime/tensor/strided_copy.hpp"

#include <algorithm>
#include <cstdlib>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

#include "runtime/graph/recording.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/trace/trace.hpp"

namespace kernelry {
namespace {

using detail::Storage;

constexpr std::int64_t widest_unit = 16;
constexpr std::int64_t shortest_tiled_side = 8;
constexpr std::int64_t units_per_thread = 4;

// Made on first use, so that a copy works while other static objects are still being constructed.
const KernelTemplate& any_strides() {
  static const KernelTemplate kernel(
      {.module = "runtime",
       .operation = "copy",
       .file = "runtime/tensor/strided_copy.kr",
       .entry_point = "copy",
       .dtypes = {DType::u8, DType::u32},
       .constants = {{"PACK", 2}, {"RANK", 3}, {"PER_THREAD", units_per_thread}}});
  return kernel;
}

const KernelTemplate& in_tiles() {
  static const KernelTemplate kernel({.module = "runtime",
                                      .operation = "copy",
                                      .variant = "tiled",
                                      .file = "runtime/tensor/strided_copy.kr",
                                      .entry_point = "copy_tiled",
                                      .dtypes = {DType::u8, DType::u32},
                                      .workgroup_size = {32, 8},
                                      .constants = {{"PACK", 2}, {"RANK", 3}, {"TILE", 32}, {"BAND", 4}}});
  return kernel;
}

const KernelTemplate& in_squares() {
  static const KernelTemplate kernel({.module = "runtime",
                                      .operation = "copy",
                                      .variant = "squares",
                                      .file = "runtime/tensor/strided_copy.kr",
                                      .entry_point = "copy_squares",
                                      .dtypes = {DType::u32},
                                      .constants = {{"PACK", 4}, {"RANK", 3}, {"SIDE", 8}, {"BAND", 4}}});
  return kernel;
}

const Tunable& tiles_a_band() {
  static const Tunable choice("transpose band", {0, 1, 4, 16, 64, 256});
  return choice;
}

[[maybe_unused]] const std::array registered{&any_strides(), &in_tiles(), &in_squares()};

void order_by_destination(CopyPlan& plan, const Tensor& to, const Tensor& from) {
  std::array<int, max_rank> order{};
  const auto is_slower = [&](int a, int b) { return std::abs(to.strides()[a]) > std::abs(to.strides()[b]); };
  for (int dim = 0; dim < to.rank(); ++dim) {
    int place = dim;
    for (; place > 0 && is_slower(dim, order[place - 1]); --place) order[place] = order[place - 1];
    order[place] = dim;
  }
  std::array<Shape, 2> strides;
  for (int i = 0; i < to.rank(); ++i) {
    plan.shape.push_back(to.shape()[order[i]]);
    strides[0].push_back(to.strides()[order[i]]);
    strides[1].push_back(from.strides()[order[i]]);
  }
  collapse_dims(plan.shape, strides);
  plan.to_strides = strides[0];
  plan.from_strides = strides[1];
}

/// Where rows are contiguous on both sides, doubles the unit for as long as every row starts and ends on one.
void widen(CopyPlan& plan, std::int64_t alignment) {
  const int last = plan.shape.size() - 1;
  if (plan.to_strides[last] != 1 || plan.from_strides[last] != 1) return;
  std::int64_t bits = plan.shape[last];
  for (int dim = 0; dim < last; ++dim) bits |= plan.to_strides[dim] | plan.from_strides[dim];
  const std::int64_t factor = std::min(bits & -bits, std::min(alignment, widest_unit) / plan.unit);
  if (factor <= 1) return;
  plan.unit *= factor;
  plan.shape[last] /= factor;
  for (int dim = 0; dim < last; ++dim) {
    plan.to_strides[dim] /= factor;
    plan.from_strides[dim] /= factor;
  }
  std::array strides{plan.to_strides, plan.from_strides};
  collapse_dims(plan.shape, strides);
  plan.to_strides = strides[0];
  plan.from_strides = strides[1];
}

void find_transpose(CopyPlan& plan) {
  const int last = plan.shape.size() - 1;
  if (std::abs(plan.from_strides[last]) <= 1 || plan.shape[last] < shortest_tiled_side) return;
  for (int dim = 0; dim < last; ++dim) {
    if (std::abs(plan.from_strides[dim]) != 1 || plan.shape[dim] < shortest_tiled_side) continue;
    for (Shape* values : {&plan.shape, &plan.to_strides, &plan.from_strides}) {
      std::rotate(values->begin() + dim, values->begin() + dim + 1, values->begin() + last);
    }
    plan.transposes = true;
    return;
  }
}

/// The transpose of 2- or 4-byte units as one of squares whose lines are 16 aligned bytes, if it is one.
std::optional<CopyPlan> as_squares(CopyPlan plan, std::size_t alignment) {
  const int last = plan.shape.size() - 1;
  if (!plan.transposes || (plan.unit != 2 && plan.unit != 4) || alignment < widest_unit) return {};
  if (plan.from_strides[last - 1] != 1 || plan.to_strides[last] != 1) return {};
  const std::int64_t side = widest_unit / plan.unit;
  for (int dim = 0; dim <= last; ++dim) {
    if (dim >= last - 1) {
      if (plan.shape[dim] % side != 0) return {};
      plan.shape[dim] /= side;
    }
    for (Shape* strides : {&plan.from_strides, &plan.to_strides}) {
      if ((*strides)[dim] % side != 0 && (dim < last - 1 || (*strides)[dim] != 1)) return {};
      if (dim < last - 1) (*strides)[dim] /= side;
    }
  }
  plan.unit = widest_unit;
  return plan;
}

void copy_on_gpu(const CopyPlan& given, const Tensor& to, const Tensor& from) {
  const Device device = to.device();
  const std::int64_t threads = std::min(256, workgroup_limit(device) / 32 * 32);
  const std::optional<CopyPlan> squares =
      threads == 256 ? as_squares(given, std::min(address_alignment(to), address_alignment(from)))
                     : std::nullopt;
  const CopyPlan& plan = squares ? *squares : given;
  // Units travel as bytes or words, because a kernel that read them as floats would quieten NaNs.
  const DType word = plan.unit < 4 ? DType::u8 : DType::u32;
  const std::int64_t pack = plan.unit / static_cast<std::int64_t>(item_size(word));
  const int rank = plan.shape.size();

  std::array<Scalar, 3 * max_rank> numbers;
  std::int64_t count = 1;
  for (int dim = 0; dim < rank; ++dim) {
    numbers[dim] = plan.shape[dim];
    numbers[rank + dim] = plan.from_strides[dim] * pack;
    numbers[2 * rank + dim] = plan.to_strides[dim] * pack;
    count *= plan.shape[dim];
  }
  const std::span<const Scalar> layout(numbers.data(), 3 * static_cast<std::size_t>(rank));

  // A view with the first element and the reach of the tensor: the kernel applies the strides itself.
  const auto as_words = [&](const Tensor& tensor) {
    const backend::Region region = Storage::region(tensor);
    const auto item = static_cast<std::int64_t>(item_size(word));
    const std::int64_t before = Storage::byte_offset(tensor) - static_cast<std::int64_t>(region.offset);
    const std::int64_t after = static_cast<std::int64_t>(region.size) - before;
    return Storage::view(tensor, word, {2, 2}, {-before / item, after / item - 1},
                         Storage::byte_offset(tensor));
  };

  const auto band = [&] {
    return pick_or(squares ? 64 : 1, tiles_a_band(), device, to.dtype(),
                   {plan.shape[rank - 2], plan.shape[rank - 1]});
  };
  const auto tiles = [&](std::int64_t side) {
    const std::int64_t rows = plan.shape[rank - 2];
    const std::int64_t columns = plan.shape[rank - 1];
    return Groups{ceil_div(columns, side) * ceil_div(rows, side) * (count / rows / columns)};
  };
  const std::int64_t tile = plan.unit <= 4 ? 64 : 32;
  const auto tile_bytes = static_cast<std::size_t>(tile * (tile + 1) * std::max<std::int64_t>(plan.unit, 4));
  if (squares) {
    in_squares()
        .get(device, word, {threads}, {pack, rank, widest_unit / given.unit, band()})
        .launch(tiles(16), as_words(from), as_words(to), layout);
  } else if (plan.transposes && threads == 256 && tile_bytes <= device.properties().shared_memory) {
    in_tiles()
        .get(device, word, {32, 8}, {pack, rank, tile, band()})
        .launch(tiles(tile), as_words(from), as_words(to), layout);
  } else {
    any_strides()
        .get(device, word, {threads}, {pack, rank})
        .launch(Groups{ceil_div(count, threads * units_per_thread)}, as_words(from), as_words(to), layout,
                count);
  }
}

void copy_with_cpu_code(const CopyPlan& plan, const Tensor& to, const Tensor& from) {
  const detail::Span span(Storage::of(to).device().queue(), "copy", "copy",
                          2 * to.numel() * item_size(to.dtype()));
  copy_on_cpu(plan, static_cast<std::byte*>(to.host_data()), static_cast<const std::byte*>(from.host_data()));
}

const auto& copy_variants() {
  static const auto variants = cpu_and_portable("copy", copy_with_cpu_code, copy_on_gpu);
  return variants;
}

// So that KERNELRY_CHOOSE knows them before any copy.
[[maybe_unused]] const bool has_choices = (copy_variants(), tiles_a_band(), true);

}  // namespace

CopyPlan plan_copy(const Tensor& to, const Tensor& from) {
  CopyPlan plan{.unit = static_cast<std::int64_t>(item_size(to.dtype()))};
  order_by_destination(plan, to, from);
  widen(plan, static_cast<std::int64_t>(std::min(address_alignment(to), address_alignment(from))));
  find_transpose(plan);
  return plan;
}

void strided_copy(const Tensor& to, const Tensor& from) {
  if (to.numel() == 0) return;
  note_result(to, std::array{&from});
  const CopyPlan plan = plan_copy(to, from);
  if (plan.shape.size() > 1 || plan.to_strides[0] != 1 || plan.from_strides[0] != 1) {
    detail::HostStep step(to.device());
    step.note_results();
    copy_variants().run({to.device()}, plan, to, from);
    if (step.needs_repeating()) step.repeat_by([to, from] { strided_copy(to, from); });
    return;
  }
  detail::QueueState& queue = Storage::of(to).device().queue();
  const detail::Span span(queue, "copy", "copy", 2 * to.numel() * item_size(to.dtype()));
  queue.driver().copy(Storage::region(to, queue), Storage::region(from, queue));
}

}  // namespace kernelry
