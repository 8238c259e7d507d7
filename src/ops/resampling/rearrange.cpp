#include "ops/resampling/rearrange.hpp"

#include <algorithm>
#include <bit>

#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/words.hpp>

namespace kernelry {
namespace {

KernelTemplate::Description describe_rearranging(const char* variant, const char* entry_point,
                                                 std::vector<DType> words) {
  return {.module = "resampling",
          .operation = "rearrange",
          .variant = variant,
          .file = "ops/resampling/rearrange.kr",
          .entry_point = entry_point,
          .dtypes = std::move(words),
          .constants = {{"WORDS", 2},
                        {"PACK", 2},
                        {"RANK", 3},
                        {"INTERLEAVED", 2},
                        {"PADDED", 1},
                        {"WHOLE_PACKS", 0},
                        {"STRIDE", 0},
                        {"REPEATS", 0},
                        KernelTemplate::presence_of("fill")}};
}

const KernelTemplate gather_packs(describe_rearranging("", "gather_packs", {DType::u8, DType::u32}));
const KernelTemplate gather_cells(describe_rearranging("cells", "gather_cells", word_dtypes.list()));

#include "ops/resampling/rearrange_plan.kr"

bool has_padding(const TargetDim& dim) { return dim.count != dim.size.value; }

struct Layout {
  explicit Layout(const Rearrangement& from) {
    const Tensor& source = from.source;
    for (int d = 0; d < source.rank(); ++d) {
      const std::int64_t width = d == source.rank() - 1 ? from.interleaved : 1;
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
};

/// The kernels' arguments. Items travel as words, because a kernel that read them as floats would quieten
/// NaNs.
struct Transfer {
  void launch(const KernelTemplate& kernel, Dim3 group, Groups groups, std::int64_t pack,
              std::int64_t known_stride, const auto& extent) const {
    const std::int64_t words = item_size(target.dtype()) / item_size(word);
    // A view with the source's first word and its reach: the kernel applies the strides itself.
    std::array<std::int64_t, 2> reach{0, ((from.interleaved - 1) * from.interleaved_stride + 1) * words - 1};
    const Tensor& source = from.source;
    for (int d = 0; d < source.rank(); ++d)
      reach[source.strides()[d] > 0] += (source.size(d) - 1) * source.strides()[d] * words;

    const std::span dims(layout.dims.data(), layout.rank);
    KernelArgument dims_argument = 0;
    dims_argument.value = std::as_bytes(dims);
    kernel
        .get(target.device(), word, group,
             {words, pack, layout.rank, from.interleaved, std::ranges::any_of(dims, has_padding),
              layout.row().size.value % pack == 0, known_stride, from.interleaved_stride == 0,
              bool(from.fill)})
        .launch(groups, reinterpret(source, word, {2, 2}, {reach[0], reach[1]}),
                from.fill ? reinterpret(from.fill, word, {words}, {1}) : Tensor(),
                reinterpret(target, word, {target.numel() * words}, {1}), dims_argument,
                from.interleaved_stride, extent);
  }

  const Rearrangement& from;
  const Tensor& target;
  DType word;
  Layout layout{from};
};

/// The items in 16 bytes, or as many as the target's address allows.
std::int64_t widest_pack(const Tensor& target) {
  return std::min<std::int64_t>(address_alignment(target), 16) / std::int64_t(item_size(target.dtype()));
}

void rearrange_packs(const Rearrangement& from, const Tensor& target) {
  const Transfer transfer{from, target, item_size(target.dtype()) < 4 ? DType::u8 : DType::u32};
  const TargetDim& row = transfer.layout.row();
  const auto pack =
      std::min<std::int64_t>(widest_pack(target), std::bit_floor<std::uint64_t>(row.size.value));
  const int threads = group_size(target.device());
  transfer.launch(gather_packs, {threads}, ceil_div(target.numel(), pack * threads), pack, row.stride == 1,
                  target.numel());
}

void rearrange_cells(const Rearrangement& from, const Tensor& target) {
  const Transfer transfer{from, target, Words(item_size(target.dtype()), {}).dtype};
  const TargetDim& row = transfer.layout.row();
  const PlaceLaunch each(target.device(), target.numel() / row.size.value, row.size.value / from.interleaved);
  // Vectors that are a few items apart are loaded whole, and shuffled.
  transfer.launch(gather_cells, each.group, each.groups,
                  widest_pack(target) % from.interleaved == 0 ? from.interleaved : 1,
                  row.stride > 0 && row.stride <= 4 ? row.stride : 0, each.places);
}

const auto rearrange_variants = cpu_kernel_and_portable("rearrange", rearrange_cells, rearrange_packs);

}  // namespace

void rearrange(const Rearrangement& rearrangement, const Tensor& target) {
  if (target.numel() > 0) rearrange_variants.run({target.device()}, rearrangement, target);
}

void rearrange_images(Rearrangement from, const Tensor& target) {
  if (!is_channels_last(target)) return rearrange(from, target);
  from.source = channels_moved_last(from.source);
  for (Shape* amounts : {&from.before, &from.after}) {
    if (!amounts->empty()) std::rotate(amounts->begin() + 1, amounts->begin() + 2, amounts->end());
  }
  rearrange(from, channels_moved_last(target));
}

}  // namespace kernelry
