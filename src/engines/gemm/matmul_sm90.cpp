// When and how matmul_sm90.cu runs.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/words.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

/// A box is this many rows of 128 bytes.
constexpr int box = 64;
constexpr int box_bytes = box * 128;

struct BoxTiling {
  int consumers;
  int columns;
  int cluster;
  /// Of its products, beside the others', as measured.
  double speed;

  int stage_bytes() const { return (consumers + columns / box) * box_bytes; }
  int stages() const { return std::min((192 << 10) / stage_bytes(), 8); }
  /// With the strips, the barriers and room to align.
  std::size_t shared_memory() const { return stages() * stage_bytes() + (consumers << 14) + 2048; }
  std::int64_t down(const GemmSize& size) const { return ceil_div(size.m, cluster * consumers * box); }
  std::int64_t groups(const GemmSize& size) const {
    return size.batches * down(size) * cluster * ceil_div(size.n, columns);
  }
  double time(const GemmSize& size, int units) const {
    return static_cast<double>(ceil_div(groups(size), units) * consumers * columns) / speed;
  }
};

constexpr std::array<BoxTiling, 6> box_tilings{{{2, 256, 2, 1.00},
                                                {2, 256, 1, 0.98},
                                                {2, 192, 1, 0.96},
                                                {2, 128, 1, 0.90},
                                                {1, 128, 1, 0.75},
                                                {1, 64, 1, 0.52}}};
/// Counted from 1.
const Tunable box_tiling("matmul sm90 tiling", {0, 1, 2, 3, 4, 5, 6});

/// In the order of the kernel's numbers for them.
constexpr std::array box_dtypes{DType::f16, DType::bf16, DType::f32, DType::f8e4m3, DType::f8e5m2};

std::int64_t number_of(DType dtype) { return std::ranges::find(box_dtypes, dtype) - box_dtypes.begin(); }

KernelTemplate::Description describe_boxes(DType dtype) {
  return {.module = "matrix",
          .operation = "matmul",
          .variant = "sm90",
          .file = "engines/gemm/matmul_sm90.cu",
          .entry_point = "multiply_boxes",
          .dtypes = {dtype},
          .workgroup_size = {byte_floats.contains(dtype) ? 384 : 288},
          .defines = {{"OPERAND", std::to_string(number_of(dtype))}},
          .constants = {{"CONSUMERS", 2},
                        {"TILE_N", 256},
                        {"CLUSTER", 2},
                        {"STAGES", 4},
                        {"A_ALONG_K", 1},
                        {"B_ALONG_K", item_size(dtype) != 2},
                        {"HAS_BIAS", !byte_floats.contains(dtype)},
                        {"RESULT", number_of(byte_floats.contains(dtype) ? DType::bf16 : dtype)}},
          .parameters =
              "u64 a_map[16], u64 b_map[16], u64 c_map[16], in strided T a[], in strided T b[], "
              "in strided u8 of_rows[], in strided u8 of_columns[], out strided u8 c[], i32 sizes[10]",
          .uses_tensor_cores = true};
}

const std::array box_kernels{
    KernelTemplate(describe_boxes(box_dtypes[0])), KernelTemplate(describe_boxes(box_dtypes[1])),
    KernelTemplate(describe_boxes(box_dtypes[2])), KernelTemplate(describe_boxes(box_dtypes[3])),
    KernelTemplate(describe_boxes(box_dtypes[4]))};

/// Whether TMA can move it: each row starts at a multiple of 16 bytes, and no stride is negative or huge.
bool suits_tma(const StridedMatrix& matrix, bool runs_along) {
  const auto pack = static_cast<std::int64_t>(16 / item_size(matrix.tensor.dtype()));
  const auto suits = [&](std::int64_t stride) {
    return stride % pack == 0 && stride >= 0 && stride >> 32 == 0;
  };
  return (runs_along ? matrix.along : matrix.line) == 1 && matrix.pitch() > 0 && suits(matrix.pitch()) &&
         suits(matrix.batch_strides[0]) && address_alignment(matrix.tensor) >= 16;
}

/// wgmma turns only 16-bit operands as it reads them.
bool is_read_along_k(const StridedMatrix& operand) {
  return operand.runs_along() || item_size(operand.tensor.dtype()) != 2;
}

bool needs_copy(const StridedMatrix& operand) { return !suits_tma(operand, is_read_along_k(operand)); }

/// A or B as TMA reads it, with the fastest dim last.
Tensor as_boxes(const StridedMatrix& operand, const Matmul& matmul, std::int64_t lines) {
  const Tensor along_k = as_tensor(operand, matmul.batch, lines, matmul.size.k);
  const Tensor rows = is_read_along_k(operand) ? along_k : swap_last_two(along_k);
  return needs_copy(operand) ? packed_copy(rows) : rows;
}

std::int64_t quickest_tiling(const GemmSize& size, int units) {
  const auto time = [&](const BoxTiling& it) {
    // Sharing B saves little where a tile's time goes to its result.
    return it.cluster > 1 && size.k < 8 * box ? INFINITY : it.time(size, units);
  };
  return std::ranges::min_element(box_tilings, {}, time) - box_tilings.begin() + 1;
}

std::int64_t step_of(const Tensor& row) { return row && row.size(0) > 1 ? row.strides()[0] : 0; }

}  // namespace

Fit fits_hopper(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  const DType dtype = a.tensor.dtype();
  const bool has_dtype = item_size(dtype) == 2 || (dtype == DType::f32 && precision == MatmulPrecision::tf32);
  if (!is_hopper(call.device()) || (byte_floats.contains(dtype) ? !a_scale || bias : !has_dtype || a_scale))
    return Fit::no;
  const std::int64_t largest =
      std::max({size.m, size.n, size.k, box_tilings.back().groups(size), std::abs(step_of(bias)),
                std::abs(step_of(a_scale)), std::abs(step_of(b_scale))});
  const bool has_whole_packs = suits_tma(c, true) && size.n * item_size(c.tensor.dtype()) % 16 == 0;
  // Only the portable kernel has split-K.
  const bool wants_split_k =
      2 * box_tilings[3].groups(size) < call.device().properties().compute_units && size.k >= 4096;
  const bool copies_pay = (!needs_copy(a) || is_worth_copying(size.batches * size.m * size.k, size.n)) &&
                          (!needs_copy(b) || is_worth_copying(size.batches * size.n * size.k, size.m));
  return fit_if(batch.size() == 1 && size.k > 0 && largest >> 30 == 0 && has_whole_packs,
                !wants_split_k && copies_pay && fits_few_rows(matmul) != Fit::yes);
}

void multiply_on_hopper(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  const Device device = call.device();
  const DType dtype = a.tensor.dtype();
  const int units = device.properties().compute_units;
  const std::int64_t choice =
      pick_or(quickest_tiling(size, units), box_tiling, device, dtype, matmul.sizes());
  const BoxTiling& tiling = box_tilings.at(choice - 1);
  const Tensor left = as_boxes(a, matmul, size.m);
  const Tensor right = as_boxes(b, matmul, size.n);
  const std::array maps{map_tiles(left, box, dtype == DType::f32), map_tiles(right, box, dtype == DType::f32),
                        map_tiles(as_tensor(c, batch, size.m, size.n), 16)};
  const Tensor& of_columns = bias ? bias : b_scale;
  const std::array<Scalar, 10> sizes{size.batches,
                                     tiling.down(size),
                                     ceil_div(size.n, tiling.columns),
                                     ceil_div(size.k * std::int64_t(item_size(dtype)), 128),
                                     size.m,
                                     size.n,
                                     int{left.size(0) > 1},
                                     int{right.size(0) > 1},
                                     step_of(a_scale),
                                     step_of(of_columns)};
  // An absent tensor is never read, but its buffer needs some tensor.
  const auto bytes = [&](const Tensor& tensor) { return Words(1, {}).of(tensor ? tensor : left); };
  const Groups groups{std::min<std::int64_t>(tiling.groups(size), units - units % tiling.cluster)};
  box_kernels.at(number_of(dtype))
      .get(device, dtype, {128 * tiling.consumers + (a_scale ? 128 : 32)},
           {tiling.consumers, tiling.columns, tiling.cluster, tiling.stages(), is_read_along_k(a),
            is_read_along_k(b), bool(bias), number_of(c.tensor.dtype())})
      .launch(LaunchConfig{groups, tiling.shared_memory(), {tiling.cluster}},
              std::span<const KernelArgument>(List<KernelArgument>{maps[0], maps[1], maps[2], left, right,
                                                                   bytes(a_scale), bytes(of_columns),
                                                                   bytes(c.tensor), sizes}));
}

}  // namespace kernelry
