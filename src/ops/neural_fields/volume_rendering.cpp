#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/declare.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/ops/neural_fields.hpp>

namespace kernelry {
namespace {

const Operator& rendering_op = declare(
    volume_rendering,
    {.name = "volume_rendering",
     .family = "neural_fields",
     .inputs = "rgb, density, t",
     .help = "The colours [R, C] of rays, from rgb[R, S, C] and density[R, S] at the distances t[R, S]."},
    {{"last_delta", &VolumeRenderingOptions::last_delta}});

const KernelTemplate render_rays({.module = "neural_fields",
                                  .operation = "volume_rendering",
                                  .file = "ops/neural_fields/volume_rendering.kr",
                                  .dtypes = floats.list(),
                                  .constants = {{"LANES", 16}, {"CHANNELS", 3}}});

/// As ITEMS in the kernel.
constexpr std::int64_t samples_per_thread = 4;
constexpr std::int64_t widest_band = 8;

}  // namespace

Tensor volume_rendering(const Tensor& rgb, const Tensor& density, const Tensor& t,
                        const VolumeRenderingOptions& options) {
  Call call(rendering_op, {rgb, density, t}, options);
  call.check(rgb.rank() == 3, "rgb has shape {}, and must have three dims", rgb.shape());
  const auto [rays, samples, channels] = std::array{rgb.size(0), rgb.size(1), rgb.size(2)};
  call.check_shape(density, {rays, samples});
  call.check_shape(t, {rays, samples});
  call.check_not_negative("last_delta", options.last_delta);
  const Tensor& y = call.output(options.out, {rays, channels}, rgb.dtype(), Writes::contiguous);
  if (y.numel() == 0) return call.finish();

  const int threads = group_size(call.device());
  // The CPU runs the kernel too, with a ray in each lane of its vectors.
  const std::int64_t lanes =
      call.device().is_cpu() && rays >= threads
          ? 1
          : std::min<std::int64_t>(threads,
                                   std::bit_ceil<std::uint64_t>(ceil_div(samples, samples_per_thread)));
  const std::int64_t band = std::min(channels, widest_band);
  render_rays.get(call.device(), rgb.dtype(), {threads}, {lanes, band})
      .launch(Items{rays * lanes, ceil_div(channels, band)}, call.contiguous(rgb), call.contiguous(density),
              call.contiguous(t), y, rays, samples, channels, call.number("last_delta", options.last_delta));
  return call.finish();
}

}  // namespace kernelry
