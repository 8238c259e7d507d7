// When and how matmul_sm90.cu runs.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

constexpr int box = 64;

struct BoxTiling {
  int consumers;
  int columns;
  int cluster;

  int stage_bytes() const { return (consumers * box + columns) * box * 2; }
  int stages() const { return std::min((192 << 10) / stage_bytes(), 8); }
  /// With the strips, the barriers and room to align.
  std::size_t shared_memory() const { return stages() * stage_bytes() + (consumers << 14) + 2048; }
  std::int64_t down(const GemmSize& size) const { return ceil_div(size.m, cluster * consumers * box); }
  std::int64_t groups(const GemmSize& size) const {
    return size.batches * down(size) * cluster * ceil_div(size.n, columns);
  }
};

/// The largest first.
constexpr std::array<BoxTiling, 5> box_tilings{
    {{2, 256, 2}, {2, 256, 1}, {2, 128, 1}, {1, 128, 1}, {1, 64, 1}}};
/// Counted from 1.
const Tunable box_tiling("matmul sm90 tiling", {0, 1, 2, 3, 4, 5});

KernelTemplate::Description describe_boxes(DType dtype) {
  return {.module = "matrix",
          .operation = "matmul",
          .variant = "sm90",
          .file = "engines/gemm/matmul_sm90.cu",
          .entry_point = "multiply_boxes",
          .dtypes = {dtype},
          .workgroup_size = {288},
          .defines = {{"IS_BF16", dtype == DType::bf16 ? "1" : "0"}},
          .constants = {{"CONSUMERS", 2},
                        {"TILE_N", 256},
                        {"CLUSTER", 2},
                        {"STAGES", 4},
                        {"A_ALONG_K", 1},
                        {"B_ALONG_K", 0},
                        {"HAS_BIAS", 1}},
          .parameters =
              "u64 a_map[16], u64 b_map[16], u64 c_map[16], in strided T a[], in strided T b[], "
              "in strided T bias[], out strided T c[], i32 sizes[8]",
          .uses_tensor_cores = true};
}

const KernelTemplate f16_boxes(describe_boxes(DType::f16));
const KernelTemplate bf16_boxes(describe_boxes(DType::bf16));

/// Whether TMA can read it: each row starts at a multiple of 16 bytes, and no stride is negative or huge.
bool suits_tma(const StridedMatrix& matrix, bool runs_along) {
  const auto suits = [](std::int64_t stride) { return stride % 8 == 0 && stride >= 0 && stride >> 32 == 0; };
  return (runs_along ? matrix.along : matrix.line) == 1 && matrix.pitch() > 0 && suits(matrix.pitch()) &&
         suits(matrix.batch_strides[0]) && address_alignment(matrix.tensor) >= 16;
}

TileMap map_of(const StridedMatrix& matrix, std::int64_t batches, std::int64_t lines, std::int64_t length,
               int rows) {
  const bool along = matrix.runs_along();
  const std::int64_t step = matrix.batch_strides[0];
  return map_tiles(matrix.tensor, {along ? length : lines, along ? lines : length, step == 0 ? 1 : batches},
                   {matrix.pitch(), step == 0 ? 8 : step}, rows);
}

std::int64_t usual_boxes(const GemmSize& size, int units) {
  for (std::size_t i = 0; i < box_tilings.size(); ++i) {
    const BoxTiling& tiling = box_tilings[i];
    const bool is_filled =
        2 * size.m > tiling.cluster * tiling.consumers * box && 2 * size.n > tiling.columns;
    // Sharing B saves little where a tile's time goes to its result.
    const bool pays = tiling.cluster == 1 || size.k >= 8 * box;
    if ((is_filled || tiling.consumers == 1) && pays && 5 * tiling.groups(size) >= 3 * std::int64_t{units})
      return i + 1;
  }
  return std::ssize(box_tilings);
}

}  // namespace

Fit fits_hopper(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  if (item_size(a.tensor.dtype()) != 2 || a.tensor.dtype() != c.tensor.dtype() || !is_hopper(call.device()))
    return Fit::no;
  const std::int64_t most_groups = box_tilings.back().groups(size);
  const std::int64_t largest =
      std::max({size.m, size.n, size.k, most_groups, bias ? std::abs(bias.strides()[0]) : 0});
  const bool is_aligned =
      suits_tma(a, a.runs_along()) && suits_tma(b, b.runs_along()) && suits_tma(c, true) && size.n % 8 == 0;
  // Only the portable kernel has split-K.
  const bool wants_split_k =
      2 * box_tilings[2].groups(size) < call.device().properties().compute_units && size.k >= 4096;
  return fit_if(batch.size() == 1 && size.k > 0 && largest >> 30 == 0 && is_aligned, !wants_split_k);
}

void multiply_on_hopper(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  const Device device = call.device();
  const DType dtype = call.dtype();
  const std::int64_t bias_stride = bias ? bias.strides()[0] : 0;
  const int units = device.properties().compute_units;
  const std::int64_t choice = pick_or(usual_boxes(size, units), box_tiling, device, dtype, matmul.sizes());
  const BoxTiling& tiling = box_tilings.at(choice - 1);
  const std::array maps{map_of(a, size.batches, size.m, size.k, box),
                        map_of(b, size.batches, size.n, size.k, box),
                        map_of(c, size.batches, size.m, size.n, 16)};
  const std::array<Scalar, 8> sizes{size.batches,
                                    tiling.down(size),
                                    ceil_div(size.n, tiling.columns),
                                    ceil_div(size.k, box),
                                    size.n,
                                    int{a.batch_strides[0] != 0},
                                    int{b.batch_strides[0] != 0},
                                    bias_stride};
  const std::array<KernelArgument, 8> arguments{
      maps[0], maps[1], maps[2], a.tensor, b.tensor, bias ? bias : a.tensor, c.tensor, sizes};
  const Groups groups{std::min<std::int64_t>(tiling.groups(size), units - units % tiling.cluster)};
  (dtype == DType::bf16 ? bf16_boxes : f16_boxes)
      .get(device, dtype, {128 * tiling.consumers + 32},
           {tiling.consumers, tiling.columns, tiling.cluster, tiling.stages(), a.runs_along(), b.runs_along(),
            bool(bias)})
      .launch(LaunchConfig{groups, tiling.shared_memory(), {tiling.cluster}},
              std::span<const KernelArgument>(arguments));
}

}  // namespace kernelry
