// When and how few_rows.kr runs: for a language model's step of one token or a few.
#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>
#include <kernelry/extend/views.hpp>

#include "engines/gemm/matmul_variants.hpp"

namespace kernelry {
namespace {

constexpr std::int64_t most_rows = 4;
/// On the CPU, one subgroup, whose sum needs no barrier.
constexpr int lanes = 8;

const KernelTemplate few_rows_kernel(
    {.module = "matrix",
     .operation = "matmul",
     .variant = "few_rows",
     .file = "engines/gemm/few_rows.kr",
     .dtypes = floats.list(),
     .workgroup_size = {lanes},
     .constants = {
         {"ROWS", 1}, {"COLUMNS", 4}, {"PACK", 1}, {"DEPTH", 1}, KernelTemplate::presence_of("bias")}});

}  // namespace

Fit fits_few_rows(const Matmul& matmul) {
  const GemmSize& size = matmul.size;
  const Device device = matmul.call.device();
  if (!floats.contains(matmul.a.tensor.dtype()) || size.batches > 1 || size.m > most_rows || size.n < 16 ||
      size.k < 128 || matmul.a.along != 1 || matmul.b.along != 1)
    return Fit::no;
  if (device.is_cpu()) return Fit::yes;
  const auto is_packed = [&](const StridedMatrix& matrix, std::int64_t lines) {
    return holds_packs(as_strided(matrix.tensor, {lines, size.k}, {matrix.line, 1}), 1);
  };
  const DeviceProperties& properties = device.properties();
  const bool fills_device = size.n >= 4 * properties.compute_units || size.k <= 8192;
  const bool prefers_tensor_cores = size.m > 2 && is_hopper(device) && item_size(matmul.call.dtype()) == 2;
  return fit_if(is_packed(matmul.a, size.m) && is_packed(matmul.b, size.n) &&
                    (properties.loop_limit == 0 || size.k < 8 * properties.loop_limit),
                fills_device && !prefers_tensor_cores);
}

void multiply_few_rows(const Matmul& matmul) {
  const auto& [call, a, b, c, bias, batch, size, precision, a_scale, b_scale] = matmul;
  const Device device = call.device();
  // On the CPU, the sums fill half of AVX2's registers at most. On a GPU, small groups end together.
  const std::int64_t columns = device.is_cpu() ? (size.m <= 2 ? 4 : 2) : size.m <= 2 ? size.m : 4;
  const std::int64_t pack = device.is_cpu() ? 1 : 16 / static_cast<std::int64_t>(item_size(call.dtype()));
  const int threads = device.is_cpu() ? lanes : size.k >= 256 * pack ? group_size(device, 128) : 32;
  few_rows_kernel
      .get(device, call.dtype(), {threads},
           {size.m, columns, pack, device.is_cpu() ? 1 : 4 / columns, bool(bias)})
      .launch(Groups{ceil_div(size.n, columns)}, a.tensor, b.tensor, bias, c.tensor, size.n, size.k, a.line,
              b.line, bias ? bias.strides()[0] : 0, c.line, c.along);
}

}  // namespace kernelry
