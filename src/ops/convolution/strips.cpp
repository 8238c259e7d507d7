#include "ops/convolution/strips.hpp"

#include "core/arithmetic.hpp"
#include "engines/gemm/gemm_size.hpp"
#include "engines/operand_kernel.hpp"
#include "ops/matrix/product.hpp"
#include "runtime/launch/tensor_cores.hpp"
#include "runtime/tensor/views.hpp"

namespace kernelry {
namespace {

/// 1 is yes, as settings of KERNELRY_CHOOSE expect, and 2 is no.
const Tunable uses_strips("convolution strips", {0, 1, 2});

BuiltinKernel::Description strips_step(const char* name) {
  return {.module = "convolution",
          .operation = "strips",
          .variant = name,
          .file = "ops/convolution/strips.kr",
          .entry_point = name,
          .dtypes = {DType::f16, DType::bf16},
          .constants = {{"TAPS", 3}, {"STRIDE", 1}, {"DILATION", 1}}};
}

const BuiltinKernel cut_strips(strips_step("cut_strips"));
const BuiltinKernel order_filters(strips_step("order_filters"));

/// As in strips.kr.
struct StripPlan {
  Window window;
  Divisor rows;
  Divisor images;
  Divisor packs;
  std::int64_t channels;
  std::int64_t lines;
};

/// The fastest products take rows that start at a multiple of this.
constexpr std::int64_t strip_pack = 8;

/// Whether a matrix product is so much faster than the implicit one that it makes up for the copies.
bool strips_pay(Device device, DType dtype, const GemmSize& size, std::int64_t lines) {
  const double products = static_cast<double>(size.batches * size.n) * static_cast<double>(size.m * size.k);
  const std::int64_t products_a_copy = size.m * size.k / (size.m + lines);
  if (products < 1 << 29) return false;
  if (is_hopper(device)) return products_a_copy >= 128;
  return multiplies_cooperatively(device, dtype) && products_a_copy >= 48;
}

}  // namespace

bool try_strips(const Call& call, const Convolution& conv, const Tensor& x, const Tensor& w,
                const Tensor& bias, const Tensor& y) {
  const auto& [depth, down, across] = conv.window.axes;
  const Device device = call.device();
  const DType dtype = call.dtype();
  // A thread holds all that its pack of outputs reads.
  const bool fits_registers = across.stride <= 4 && across.span() <= 16;
  if (item_size(dtype) != 2 || conv.groups != 1 || !conv.window.is_flat() || x.numel() == 0 ||
      down.span() != down.taps || !fits_registers) {
    return false;
  }
  const std::int64_t rows = (down.output - 1) * down.stride + down.taps;
  const std::int64_t lines = conv.channels * across.taps + (bias ? 1 : 0);
  const std::int64_t pitch = round_up(across.output, strip_pack);
  const std::int64_t columns = conv.images * pitch;
  if (rows > 2 * (x.numel() + y.numel()) / lines / columns) return false;
  const std::int64_t terms = down.taps * lines;
  const bool pays =
      strips_pay(device, dtype, {down.output, conv.filters, columns, terms}, down.stride * lines);
  if (pick_or(pays ? 1 : 2, uses_strips, device, dtype, {down.output, columns, terms, conv.filters}) == 2)
    return false;

  const Tensor strips = Tensor::empty({rows, lines, columns}, dtype, device);
  const Tensor filters = Tensor::empty({conv.filters, round_up(terms, strip_pack)}, dtype, device);
  const Tensor products = Tensor::empty({down.output, conv.filters, columns}, dtype, device);
  const StripPlan plan{conv.window, rows, conv.images, pitch / strip_pack, conv.channels, lines};
  const Dim3 threads{group_size(device, 128)};
  order_filters.get(device, dtype, threads, {across.taps})
      .launch(Items{terms, conv.filters}, w, bias ? bias : w, filters, plan, filters.size(1));
  cut_strips.get(device, dtype, threads, {across.taps, across.stride, across.dilation})
      .launch(Items{rows * conv.channels * columns / strip_pack}, x, strips, plan);
  // The matrices of neighbouring output rows overlap.
  const Tensor patches = as_strided(strips, {down.output, terms, columns},
                                    {std::min(down.stride, rows) * lines * columns, columns, 1});
  multiply(call, filters.slice(1, 0, terms).expand({down.output, conv.filters, terms}), patches, {},
           products);
  y.select(2, 0).copy_from(products.reshape({down.output, conv.filters, conv.images, pitch})
                               .slice(3, 0, across.output)
                               .permute({2, 1, 0, 3}));
  return true;
}

}  // namespace kernelry
