#include "ops/convolution/im2col.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/gemm.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/matmul.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

KernelTemplate::Description im2col_step(const char* name) {
  return {.module = "convolution",
          .operation = "im2col",
          .variant = name,
          .file = "ops/convolution/im2col.kr",
          .entry_point = name,
          .dtypes = {DType::f16, DType::bf16},
          .constants = {{"TAPS", 3}, {"STRIDE", 1}, {"DILATION", 1}}};
}

const KernelTemplate copy_columns(im2col_step("copy_columns"));
const KernelTemplate order_filters(im2col_step("order_filters"));

#include "ops/convolution/im2col_plan.kr"

/// The fastest matmuls take rows that start at a multiple of this.
constexpr std::int64_t row_alignment = 8;

/// Whether a matmul is so much faster than implicit GEMM that it makes up for the copies.
bool copies_pay(Device device, DType dtype, const GemmSize& size, std::int64_t lines) {
  const double products = static_cast<double>(size.batches * size.n) * static_cast<double>(size.m * size.k);
  const std::int64_t products_a_copy = size.m * size.k / (size.m + lines);
  if (products < 1 << 29) return false;
  if (is_hopper(device)) return products_a_copy >= 128;
  return multiplies_cooperatively(device, dtype) && products_a_copy >= 48;
}

/// The copy of x is [rows, lines, columns], and the sum for an output has `terms`.
struct Im2colSizes {
  explicit Im2colSizes(const Correlation& work) {
    const auto& [depth, down, across] = work.conv.window;
    rows = (down.output - 1) * down.stride + down.taps;
    lines = work.conv.channels * across.taps + (work.bias ? 1 : 0);
    pitch = round_up(across.output, row_alignment);
    columns = work.conv.images * pitch;
    terms = down.taps * lines;
  }

  std::int64_t rows;
  std::int64_t lines;
  std::int64_t pitch;
  std::int64_t columns;
  std::int64_t terms;
};

}  // namespace

Fit fits_im2col(const Correlation& work) {
  const auto& [call, conv, x, w, bias, y] = work;
  const auto& [depth, down, across] = conv.window;
  // A thread holds all that its pack of outputs reads.
  const bool fits_registers = across.stride <= 4 && across.span() <= 16;
  if (item_size(call.dtype()) != 2 || conv.groups != 1 || !conv.window.is_flat() || x.numel() == 0 ||
      down.span() != down.taps || !fits_registers)
    return Fit::no;
  const auto [rows, lines, pitch, columns, terms] = Im2colSizes(work);
  return fit_if(rows <= 2 * (x.numel() + y.numel()) / lines / columns,
                copies_pay(call.device(), call.dtype(), {down.output, conv.filters, columns, terms},
                           down.stride * lines));
}

void correlate_by_im2col(const Correlation& work) {
  const auto& [call, conv, x, w, bias, y] = work;
  const auto& [depth, down, across] = conv.window;
  const auto [rows, lines, pitch, columns, terms] = Im2colSizes(work);
  const Device device = call.device();
  const DType dtype = call.dtype();
  const Tensor copy = Tensor::empty({rows, lines, columns}, dtype, device);
  const Tensor filters = Tensor::empty({conv.filters, round_up(terms, row_alignment)}, dtype, device);
  const Tensor products = Tensor::empty({down.output, conv.filters, columns}, dtype, device);
  const Im2colPlan plan{conv.window, rows, conv.images, pitch / row_alignment, conv.channels, lines};
  const Dim3 threads{group_size(device, 128)};
  order_filters.get(device, dtype, threads, {across.taps})
      .launch(Items{terms, conv.filters}, w, bias ? bias : w, filters, plan, filters.size(1));
  copy_columns.get(device, dtype, threads, {across.taps, across.stride, across.dilation})
      .launch(Items{rows * conv.channels * columns / row_alignment}, x, copy, plan);
  // The matrices of neighbouring output rows overlap.
  const Tensor patches = as_strided(copy, {down.output, terms, columns},
                                    {std::min(down.stride, rows) * lines * columns, columns, 1});
  multiply(call, filters.slice(1, 0, terms).expand({down.output, conv.filters, terms}), patches, {},
           products);
  y.select(2, 0).copy_from(products.reshape({down.output, conv.filters, conv.images, pitch})
                               .slice(3, 0, across.output)
                               .permute({2, 1, 0, 3}));
}

}  // namespace kernelry
