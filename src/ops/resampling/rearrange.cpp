#include "ops/resampling/rearrange.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/cpu/parallel.hpp>
#include <kernelry/extend/cpu/streaming.hpp>
#include <kernelry/extend/divisor.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

const KernelTemplate gather_packs({.module = "resampling",
                                   .operation = "rearrange",
                                   .file = "ops/resampling/rearrange.kr",
                                   .dtypes = {DType::u8, DType::u32},
                                   .constants = {{"WORDS", 2},
                                                 {"PACK", 2},
                                                 {"RANK", 3},
                                                 {"INTERLEAVED", 2},
                                                 {"PADDED", 1},
                                                 {"WHOLE_PACKS", 0},
                                                 {"ADJACENT", 0},
                                                 {"REPEATS", 0}}});

#include "ops/resampling/rearrange_plan.kr"

bool has_padding(const TargetDim& dim) { return dim.count != dim.size.value; }

struct Layout {
  explicit Layout(const Rearrangement& from)
      : interleaved(from.interleaved), interleaved_stride(from.interleaved_stride) {
    const Tensor& source = from.source;
    for (int d = 0; d < source.rank(); ++d) {
      const std::int64_t width = d == source.rank() - 1 ? interleaved : 1;
      const std::int64_t first = from.before.empty() ? 0 : from.before[d];
      const std::int64_t count = source.size(d) * width;
      add({first + count + (from.after.empty() ? 0 : from.after[d]), source.strides()[d], first, count},
          width);
    }
    if (rank == 0) dims[rank++] = {1, 1, 0, 1};
  }

  /// Merges the dim into the one before it, where the two step as one.
  void add(const TargetDim& dim, std::int64_t width) {
    if (dim.count == 1 && !has_padding(dim)) return;
    if (rank == 0 || has_padding(dim) || dims[rank - 1].stride != dim.stride * (dim.count / width)) {
      dims[rank++] = dim;
      return;
    }
    TargetDim& outer = dims[rank - 1];
    outer = {outer.size.value * dim.count, dim.stride, outer.first * dim.count, outer.count * dim.count};
  }

  const TargetDim& row() const { return dims[rank - 1]; }

  std::array<TargetDim, max_rank> dims{};
  int rank = 0;
  std::int64_t interleaved;
  std::int64_t interleaved_stride;
};

template <class Item>
void copy_row(const Layout& layout, const Item* __restrict from, Item* __restrict to, std::int64_t count) {
  const std::int64_t stride = layout.row().stride;
  const std::int64_t width = layout.interleaved;
  const std::int64_t apart = layout.interleaved_stride;
  if (width == 1 && stride == 1) {
    std::copy_n(from, count, to);
  } else if (width == 2 && stride == 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      to[2 * i] = from[i];
      to[2 * i + 1] = from[i + apart];
    }
  } else {
    for (std::int64_t j = 0; j < width; ++j) {
      for (std::int64_t i = 0; i < count; ++i) to[i * width + j] = from[i * stride + j * apart];
    }
  }
}

/// A step is the neighbours that one place of the source's last dim gives.
template <class Item>
void rearrange_items(const Layout& layout, const Rearrangement& rearrangement, const Tensor& target) {
  const auto* source = static_cast<const Item*>(rearrangement.source.host_data());
  auto* items = static_cast<Item*>(target.host_data());
  Item fill;
  std::memcpy(&fill, rearrangement.fill.data(), sizeof fill);
  const std::int64_t steps = layout.row().size.value / layout.interleaved;
  const std::int64_t first = layout.row().first;
  const std::int64_t last = first + layout.row().count / layout.interleaved;
  const auto make_steps = [&](std::int64_t begin, std::int64_t end) {
    StreamWriter stream(target.numel() * sizeof(Item));
    std::array<std::int64_t, max_rank> place{};
    for (std::int64_t d = layout.rank - 2, rest = begin / steps; d >= 0;
         rest /= layout.dims[d--].size.value) {
      place[d] = rest % layout.dims[d].size.value;
    }
    for (std::int64_t start = begin / steps * steps; start < end; start += steps) {
      std::int64_t offset = 0;
      bool has_source = true;
      for (int d = 0; d < layout.rank - 1; ++d) {
        const TargetDim& dim = layout.dims[d];
        has_source &= place[d] >= dim.first && place[d] < dim.first + dim.count;
        offset += (place[d] - dim.first) * dim.stride;
      }
      const std::int64_t left = std::max<std::int64_t>(begin - start, 0);
      const std::int64_t right = std::min(end - start, steps);
      const std::int64_t from = std::clamp(first, left, right);
      const std::int64_t to = has_source ? std::clamp(last, left, right) : from;
      Item* part =
          stream.stage(items + (start + left) * layout.interleaved, (right - left) * layout.interleaved);
      std::fill_n(part, from - left, fill);
      if (from < to)
        copy_row(layout, source + offset + (from - first) * layout.row().stride, part + (from - left),
                 to - from);
      std::fill_n(part + (to - left), right - to, fill);
      for (int d = layout.rank - 2; d >= 0 && ++place[d] == layout.dims[d].size.value; --d) place[d] = 0;
    }
  };
  cpu::parallel_for(target.numel() / layout.interleaved, ceil_div(elements_per_task, layout.interleaved),
                    std::cref(make_steps));
}

void rearrange_on_gpu(const Layout& layout, const Rearrangement& rearrangement, const Tensor& target) {
  const Device device = target.device();
  // Items travel as bytes or words, because a kernel that read them as floats would quieten NaNs.
  const auto item = static_cast<std::int64_t>(item_size(target.dtype()));
  const DType word = item < 4 ? DType::u8 : DType::u32;
  const std::int64_t words = item < 4 ? item : item / 4;
  const std::int64_t length = layout.row().size.value;
  const std::int64_t pack = std::min<std::int64_t>(
      std::min<std::int64_t>(address_alignment(target), 16) / item, std::bit_floor<std::uint64_t>(length));

  // A view with the source's first word and its reach: the kernel applies the strides itself.
  std::array<std::int64_t, 2> reach{0,
                                    (layout.interleaved - 1) * layout.interleaved_stride * words + words - 1};
  const Tensor& source = rearrangement.source;
  for (int d = 0; d < source.rank(); ++d)
    reach[source.strides()[d] > 0] += (source.size(d) - 1) * source.strides()[d] * words;
  const Tensor source_words = reinterpret(source, word, {2, 2}, {reach[0], reach[1]});

  const std::span dims(layout.dims.data(), layout.rank);
  KernelArgument dims_argument = 0;
  dims_argument.value = std::as_bytes(dims);
  const bool is_padded = std::any_of(dims.begin(), dims.end(), has_padding);
  gather_packs
      .get(device, word, {group_size(device)},
           {words, pack, layout.rank, layout.interleaved, is_padded, length % pack == 0,
            layout.row().stride == 1, layout.interleaved_stride == 0})
      .launch(Items{ceil_div(target.numel(), pack)}, source_words,
              reinterpret(target, word, {target.numel() * words}, {1}), dims_argument,
              layout.interleaved_stride, rearrangement.fill, target.numel());
}

void rearrange_on_cpu(const Layout& layout, const Rearrangement& rearrangement, const Tensor& target) {
  switch (item_size(target.dtype())) {
    case 1: return rearrange_items<std::uint8_t>(layout, rearrangement, target);
    case 2: return rearrange_items<std::uint16_t>(layout, rearrangement, target);
    case 4: return rearrange_items<std::uint32_t>(layout, rearrangement, target);
    case 8: return rearrange_items<std::uint64_t>(layout, rearrangement, target);
    default: return rearrange_items<std::array<std::uint64_t, 2>>(layout, rearrangement, target);
  }
}

const auto rearrange_variants = cpu_and_portable("rearrange", rearrange_on_cpu, rearrange_on_gpu);

}  // namespace

void rearrange(const Call& call, const Rearrangement& rearrangement, const Tensor& target) {
  if (target.numel() == 0) return;
  if (rearrangement.source.numel() == 0)
    return target.copy_from(
        Tensor::from_host(rearrangement.fill.data(), {1}, target.dtype(), target.device()));
  rearrange_variants.run({call.device()}, Layout(rearrangement), rearrangement, target);
}

}  // namespace kernelry
