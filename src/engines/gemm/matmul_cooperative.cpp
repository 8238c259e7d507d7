// When and how matmul_cooperative.glsl runs.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>

#include "engines/gemm/matmul_variants.hpp"
#include "runtime/memory/storage.hpp"

namespace kernelry {
namespace {

/// A workgroup's part of the result, and a subgroup's.
struct CooperativeTiling {
  int rows;
  int columns;
  int depth;
  int part_rows;
  int part_columns;
};

/// The numbers of the tilings. On an H100, Vulkan gives a compute unit only 64 KiB of shared memory, so a
/// second stage would cost a resident group.
enum CooperativeKind { shallow = 1, short_tile, narrow, broad, deep, single_fragment };
constexpr std::array<CooperativeTiling, 6> cooperative_tilings{{{128, 128, 32, 64, 64},
                                                                {64, 128, 64, 32, 64},
                                                                {32, 64, 128, 16, 32},
                                                                {128, 256, 32, 64, 32},
                                                                {128, 128, 64, 64, 32},
                                                                {16, 64, 128, 16, 16}}};
const Tunable cooperative_tiling("matmul cooperative tiling", {0, 1, 2, 3, 4, 5, 6});

const KernelTemplate cooperative_kernel(
    {.module = "matrix",
     .operation = "matmul",
     .variant = "cooperative",
     .file = "engines/gemm/matmul_cooperative.glsl",
     .dtypes = {DType::f16},
     .constants = {{"TILE_M", 128},
                   {"TILE_N", 128},
                   {"TILE_K", 32},
                   {"PART_M", 64},
                   {"PART_N", 64},
                   {"A_ALONG_K", 1},
                   {"B_ALONG_K", 0},
                   {"HAS_BIAS", 1}},
     .parameters = "in strided T a[], in strided T b[], in T bias[], out strided T c[], u32 sizes[9]",
     .uses_tensor_cores = true});

bool moves_in_packs(const StridedMatrix& matrix, bool along, std::int64_t length) {
  // Vulkan binds no more.
  return matrix.has_aligned_rows(along) && length % 8 == 0 &&
         detail::Storage::region(matrix.tensor).size >> 31 == 0;
}

Groups groups_for(const GemmSize& size, std::int64_t kind) {
  const CooperativeTiling& tiling = cooperative_tilings.at(kind - 1);
  return {ceil_div(size.n, tiling.columns), ceil_div(size.m, tiling.rows), size.batches};
}

CooperativeKind usual_cooperative_kind(const GemmSize& size, std::int64_t units) {
  const auto fills = [&](CooperativeKind kind) {
    return 2 * size.m > cooperative_tilings.at(kind - 1).rows &&
           5 * groups_for(size, kind).count.product() >= 3 * units;
  };
  if (size.k > 128 && fills(deep)) return deep;
  if (round_up(size.n, 256) == round_up(size.n, 128) && fills(broad)) return broad;
  if (fills(shallow)) return shallow;
  if (fills(short_tile)) return short_tile;
  return size.m <= 16 ? single_fragment : narrow;
}

}  // namespace

Fit fits_cooperative_matrices(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, allows_tf32] = matmul;
  if (!multiplies_cooperatively(call.device(), c.tensor.dtype())) return Fit::no;
  const bool is_aligned = moves_in_packs(a, a.runs_along(), a.runs_along() ? size.k : size.m) &&
                          moves_in_packs(b, b.runs_along(), b.runs_along() ? size.k : size.n) &&
                          moves_in_packs(c, true, size.n);
  // Only the portable kernel has split-K.
  const bool wants_split_k =
      4 * groups_for(size, narrow).count.product() < call.device().properties().compute_units &&
      size.k > 4096;
  return fit_if(batch.size() == 1 && size.k > 0 && std::max(size.batches, size.m / 16) < 65535 && is_aligned,
                !wants_split_k);
}

void multiply_cooperatively(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, allows_tf32] = matmul;
  const Device device = call.device();
  const std::int64_t choice = pick_or(usual_cooperative_kind(size, device.properties().compute_units),
                                      cooperative_tiling, device, DType::f16, matmul.sizes());
  const CooperativeTiling& tiling = cooperative_tilings.at(choice - 1);
  const std::array<Scalar, 9> sizes{size.m,
                                    size.n,
                                    size.k,
                                    a.pitch() / 8,
                                    a.batch_strides[0] / 8,
                                    b.pitch() / 8,
                                    b.batch_strides[0] / 8,
                                    c.line / 8,
                                    c.batch_strides[0] / 8};
  cooperative_kernel
      .get(device, DType::f16, {32},
           {tiling.rows, tiling.columns, tiling.depth, tiling.part_rows, tiling.part_columns, a.runs_along(),
            b.runs_along(), bool(bias)})
      .launch(groups_for(size, choice), a.tensor, b.tensor,
              bias ? bias.contiguous() : as_strided(a.tensor, {1}, {1}), c.tensor, sizes);
}

}  // namespace kernelry
