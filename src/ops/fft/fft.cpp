// Any transform is made of passes over short lines: a long one by four steps, and one whose length has a
// large prime factor by Bluestein's convolution.
#include <algorithm>
#include <bit>
#include <cmath>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/elementwise.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/fft.hpp>

#include "ops/fft/plan.hpp"

namespace kernelry {
namespace {

const Operator& fft_op =
    declare(fft,
            {.name = "fft",
             .family = "fft",
             .inputs = "x",
             .dtypes = complexes,
             .help = "The discrete Fourier transform along the last dim. The inverse divides by its size."},
            {{"inverse", &FftOptions::inverse}});
const Operator& fft2d_op = declare(fft2d,
                                   {.name = "fft2d",
                                    .family = "fft",
                                    .inputs = "x",
                                    .dtypes = complexes,
                                    .help = "fft along the last two dims."},
                                   {{"inverse", &FftOptions::inverse}});

OperandKernel pass_kernel(const char* operation, const char* variant) {
  return {{.module = "fft",
           .operation = operation,
           .variant = variant,
           .file = "ops/fft/fft.kr",
           .dtypes = complexes.list(),
           .workgroup_size = {32},
           .constants = {{"RADIX_0", 4},
                         {"RADIX_1", 3},
                         {"RADIX_2", 1},
                         {"RADIX_3", 1},
                         {"LINES", 8},
                         {"INTERLEAVED", 0},
                         {"X_STEPS", 0},
                         {"Y_STEPS", 0}}},
          {{"INPUTS", "x"}, {"OUTPUTS", "y", "out"}},
          ""};
}

const OperandKernel fft_kernels[] = {pass_kernel("fft", ""), pass_kernel("fft", "batched")};
const OperandKernel fft2d_kernels[] = {pass_kernel("fft2d", ""), pass_kernel("fft2d", "batched")};

const Elementwise rotation({.module = "fft",
                            .name = "rotate",
                            .dtypes = complexes,
                            .inputs = "x, i64 i, i64 j",
                            .numbers = "i64 sign, i64 period",
                            .body = "y = x * turned(sign * i * j, period)",
                            .file = "ops/fft/rotation.kr"});

const Tunable radix_choice("fft largest radix", {0, 16, 48});
const Tunable lines_choice("fft lines", {0, 1, 2, 4, 8, 16});

Shape with_last(const Shape& shape, std::initializer_list<std::int64_t> sizes) {
  Shape result(std::span(shape.begin(), shape.size() - 1));
  for (const std::int64_t size : sizes) result.push_back(size);
  return result;
}

/// How many lines a workgroup takes.
int lines_per_group(const FftPass& pass, Device device, int lanes, bool interleaved) {
  const std::size_t item = item_size(pass.plan.twiddles.dtype());
  const std::int64_t radix = pass.plan.radices[0];
  const std::size_t line_bytes = (pass.plan.length + pass.plan.length / radix) * item / 2;
  const int fitting =
      std::min<int>(std::min<std::size_t>(device.properties().shared_memory, 48 << 10) / line_bytes,
                    group_size(device, radix > 16 || item > 8 ? 512 : 1024) / lanes);
  // Interleaved lines fill 64 bytes of each row.
  const int wanted =
      pick_or(std::max<int>(128 / lanes, interleaved ? 64 / item : 1), lines_choice, device,
              pass.plan.twiddles.dtype(), {pass.lines.count, pass.plan.length, lanes, interleaved});
  return std::bit_floor<unsigned>(std::clamp(wanted, 1, std::max(fitting, 1)));
}

class Transform {
public:
  /// With no kernel, it runs the CPU implementation.
  Transform(Call& call, const OperandKernel* kernel) : call_(call), kernel_(kernel) {}

  /// Along the last dim. y may be x.
  void operator()(const Tensor& x, const Tensor& y, bool inverse) const {
    const std::int64_t length = x.size(-1);
    if (length == 1) return y.copy_from(x);
    if (const FftPlan* plan = plan_for_pass(y)) return run_pass(*plan, x, y, inverse);
    if (!has_small_factors(length)) return bluestein(x, y, inverse);
    std::int64_t first = std::min<std::int64_t>(1024, std::sqrt(length));
    while (first > 1 && (length % first != 0 || !plan_for(first))) --first;
    four_steps(x, y, first, inverse);
  }

private:
  bool has_many_registers() const {
    return call_.device().properties().is_gpu && call_.dtype() == DType::c32;
  }
  const FftPlan* plan_for(std::int64_t length) const {
    return FftPlan::find(call_.device(), call_.dtype(), length,
                         kernel_ == nullptr     ? FftPlan::cpu_radices
                         : has_many_registers() ? 48
                                                : 16);
  }
  /// A group takes several columns to fill its memory accesses, so each has few threads and large radices.
  const FftPlan* plan_for_pass(const Tensor& y) const {
    const std::int64_t length = y.size(-1);
    if (!has_many_registers()) return plan_for(length);
    const bool is_column = y.strides().back() != 1;
    const int largest =
        pick_or(is_column ? 48 : 16, radix_choice, y.device(), y.dtype(), {y.numel(), length, is_column});
    const FftPlan* plan = FftPlan::find(y.device(), y.dtype(), length, largest);
    return plan ? plan : plan_for(length);
  }
  Tensor counting(std::int64_t count) const {
    return arange({.stop = count, .dtype = DType::i64, .device = call_.device()});
  }
  Tensor filled(const Shape& shape, double value) const {
    return full({.shape = shape, .value = value, .dtype = call_.dtype(), .device = call_.device()});
  }

  void run_pass(const FftPlan& plan, const Tensor& x, const Tensor& y, bool inverse) const {
    Operands operands(call_, x.shape());
    operands.add({x, y});
    Walk walk(operands);
    const FftPass pass{plan, operands, walk, walk.nest(operands, all_dims(x.rank() - 1), 1), inverse};
    walk.nest(operands, 1U << (x.rank() - 1), 0);
    if (kernel_ == nullptr) return run_fft_on_cpu(pass);

    const auto radix = [&](int stage) { return stage < plan.radices.size() ? plan.radices[stage] : 1; };
    const int lanes = plan.length / plan.radices[plan.radices.size() - 1];
    const bool interleaved = walk.run_stride(1) != 1 && walk.stride(1, pass.lines.last - 1) == 1;
    const int lines = lines_per_group(pass, call_.device(), lanes, interleaved);
    kernel_->launch(call_, {.operands = operands,
                            .walk = walk,
                            .packing = Packing(operands, walk, 0, 1),
                            .constants = {radix(0), radix(1), radix(2), radix(3), lines, interleaved,
                                          walk.run_stride(0) != 1, walk.run_stride(1) != 1},
                            .arguments = {inverse ? -1 : 1, inverse ? 1.0 / plan.length : 1.0, plan.twiddles,
                                          pass.lines.count},
                            .group_size = lines * lanes,
                            .size = Groups{ceil_div(pass.lines.count, lines)}});
  }

  /// The line as a matrix of `rows`: transform its columns, twiddle, transform its rows, and transpose.
  void four_steps(const Tensor& x, const Tensor& y, std::int64_t rows, bool inverse) const {
    const std::int64_t columns = x.size(-1) / rows;
    const Tensor middle = Tensor::empty(with_last(x.shape(), {rows, columns}), x.dtype(), x.device());
    (*this)(swap_last_two(x.reshape(middle.shape())), swap_last_two(middle), inverse);
    rotation.run(call_, {middle, counting(rows).reshape({rows, 1}), counting(columns)}, {middle},
                 {inverse ? 1 : -1, x.size(-1)});
    (*this)(middle, swap_last_two(y.reshape(with_last(y.shape(), {columns, rows}))), inverse);
  }

  /// jk = (j^2 + k^2 - (k - j)^2) / 2, so the transform is a convolution with a chirp, of any longer length.
  void bluestein(const Tensor& x, const Tensor& y, bool inverse) const {
    const std::int64_t length = x.size(-1);
    const std::int64_t padded =
        round_up(2 * length - 1, std::max<std::int64_t>(std::bit_floor<std::uint64_t>(length) / 4, 1));
    const Tensor positions = counting(length);
    const auto chirp = [&](const Tensor& from, const Tensor& to, bool conjugate) {
      rotation.run(call_, {from, positions, positions}, {to}, {inverse != conjugate ? 1 : -1, 2 * length});
    };
    const Tensor filter = filled({padded}, 0);
    chirp(filled({}, inverse ? 1.0 / static_cast<double>(length) : 1), filter.slice(0, 0, length), true);
    filter.slice(0, padded - length + 1, padded).copy_from(filter.slice(0, length - 1, 0, -1));
    (*this)(filter, filter, false);

    const Tensor signal = filled(with_last(x.shape(), {padded}), 0);
    chirp(x, signal.slice(-1, 0, length), false);
    (*this)(signal, signal, false);
    (*this)(mul(signal, filter, {.out = signal}), signal, true);
    chirp(signal.slice(-1, 0, length), y, false);
  }

  Call& call_;
  const OperandKernel* kernel_;
};

using Passes = std::function<void(const OperandKernel* kernel)>;

const Variants<const Passes&, const OperandKernel&> fft_variants(
    "fft", {{"cpu", VariantKind::cpu, [](const Passes& run, const OperandKernel&) { run(nullptr); }},
            {"portable", VariantKind::portable,
             [](const Passes& run, const OperandKernel& kernel) { run(&kernel); }}});

Tensor transform_last(const Operator& op, const OperandKernel (&kernels)[2], int dims, const Tensor& x,
                      const FftOptions& options) {
  Call call(op, {x}, options);
  call.check_least_rank("x", x.shape(), dims);
  const Tensor& y = call.output(options.out, x.shape(), x.dtype(), Writes::contiguous);
  if (x.numel() == 0) return call.finish();
  const Shape flat = dims == 1 ? Shape{-1, x.size(-1)} : Shape{-1, x.size(-2), x.size(-1)};
  const Tensor result = y.reshape(flat);
  const auto passes = [&](const OperandKernel* kernel) {
    const Transform transform(call, kernel);
    transform(call.input(x).reshape(flat), result, options.inverse);
    if (dims == 2) transform(swap_last_two(result), swap_last_two(result), options.inverse);
  };
  fft_variants.run({call.device()}, std::cref(passes), kernels[x.rank() > dims]);
  return call.finish();
}

}  // namespace

Tensor fft(const Tensor& x, const FftOptions& options) {
  return transform_last(fft_op, fft_kernels, 1, x, options);
}

Tensor fft2d(const Tensor& x, const FftOptions& options) {
  return transform_last(fft2d_op, fft2d_kernels, 2, x, options);
}

}  // namespace kernelry
