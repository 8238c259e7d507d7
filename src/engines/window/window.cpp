#include <kernelry/extend/window.hpp>

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/operand_kernel.hpp>
#include <kernelry/extend/places.hpp>
#include <kernelry/extend/shapes.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/extend/window_blocks.hpp>
#include <kernelry/ops/elementwise.hpp>

namespace kernelry {
namespace {

/// The kernels of a rule in one direction.
struct WindowKernels {
  WindowKernels(const char* name, WindowRule rule, bool backward)
      : rule(rule),
        backward(backward),
        small(describe(name, "", "kernelry/window_small.kr", WindowBlocks::declared_constants())),
        channels(
            describe(name, "channels", "kernelry/window_channels.kr", WindowBlocks::declared_constants())),
        any(describe(name, "any", "kernelry/window_any.kr", {{"LANES", 8}, {"OPTION", 0}})) {}

  KernelTemplate::Description describe(const char* name, const char* variant, const char* file,
                                       std::vector<KernelTemplate::Constant> constants) const {
    return {.module = "window",
            .operation = name,
            .variant = variant,
            .file = file,
            .dtypes = floats.list(),
            .defines = {{"RULE", std::to_string(static_cast<int>(rule))}, {"BACKWARD", backward ? "1" : "0"}},
            .constants = std::move(constants)};
  }

  WindowRule rule;
  bool backward;
  KernelTemplate small;
  KernelTemplate channels;
  KernelTemplate any;
};

const std::array<WindowKernels, 10> window_kernels{{
    {"sum", WindowRule::sum, false},
    {"mean", WindowRule::mean, false},
    {"mean_backward", WindowRule::mean, true},
    {"mean_of_inside", WindowRule::mean_of_inside, false},
    {"mean_of_inside_backward", WindowRule::mean_of_inside, true},
    {"maximum", WindowRule::maximum, false},
    {"indexed_maximum", WindowRule::indexed_maximum, false},
    {"maximum_backward", WindowRule::routed, true},
    {"weighted", WindowRule::weighted, false},
    {"weighted_backward", WindowRule::weighted, true},
}};

/// As window_rules.kr reads it.
bool option_of(const Sliding& sliding) {
  const auto is_whole = [](const WindowAxis& axis) {
    return axis.read_by(axis.output - 1, axis.taps - 1) < axis.input + axis.padding;
  };
  switch (sliding.rule) {
    case WindowRule::mean: return sliding.window.all_axes(is_whole);
    case WindowRule::routed: return sliding.indices.dtype() == DType::i64;
    default: return bool(sliding.bias);
  }
}

/// The lanes along each axis. More sources have more lanes, which go to the fastest axes first.
std::array<std::int64_t, 3> share_sources(const Sliding& sliding, int threads) {
  std::array<std::int64_t, 3> lanes{};
  for (int a = 0; a < 3; ++a) {
    const WindowAxis& axis = sliding.window[a];
    lanes[a] =
        std::min(sliding.backward ? ceil_div(axis.span(), axis.stride) : axis.taps, sliding.sources(a));
  }
  const std::int64_t sources = lanes[0] * lanes[1] * lanes[2];
  std::int64_t left = std::min(sources < 32 ? 1 : sources < 2048 ? 8 : 256, threads);
  for (int a = 2; a >= 0; --a) {
    lanes[a] = a == 0 ? left : std::min<std::int64_t>(std::bit_ceil<std::uint64_t>(lanes[a]), left);
    left /= lanes[a];
  }
  return lanes;
}

void slide_portably(const Call& call, const Sliding& sliding) {
  const Device device = call.device();
  const WindowKernels& kernels = *std::find_if(
      window_kernels.begin(), window_kernels.end(),
      [&](const auto& each) { return each.rule == sliding.rule && each.backward == sliding.backward; });
  const auto dense = [](const Tensor& it) { return it.is_contiguous() ? it : channels_moved_last(it); };
  const auto launch = [&](const Kernel& kernel, Items threads, const auto&... rest) {
    const Planes planes{sliding.filters, sliding.multiplier};
    const auto with = [&](const auto&... buffers) {
      kernel.launch(threads, dense(sliding.source), dense(sliding.target), buffers..., sliding.window, planes,
                    rest...);
    };
    if (sliding.indices) return with(dense(sliding.indices));
    // An absent bias is never read, but its buffer needs some tensor.
    if (sliding.weights) return with(sliding.weights, sliding.bias ? sliding.bias : sliding.weights);
    with();
  };

  if (const auto blocks = WindowBlocks::plan(sliding)) {
    const bool by_channels = sliding.is_channels_last();
    const std::int64_t count =
        sliding.target_planes() / (by_channels ? blocks->source_pack : 1) * blocks->per_plane();
    const auto constants = blocks->constants(sliding.window, option_of(sliding));
    const Kernel& kernel = (by_channels ? kernels.channels : kernels.small)
                               .get(device, call.dtype(), {WindowBlocks::threads(device)}, constants);
    if (by_channels)
      return launch(kernel, Items{count}, blocks->counts, count,
                    Divisor(sliding.source.size(1) / blocks->source_pack));
    const auto& [slices, down, across] = blocks->counts;
    launch(kernel,
           device.is_cpu() ? Items{across.value, down.value, sliding.target_planes() * slices.value}
                           : Items{count},
           blocks->counts, count);
  } else {
    const int threads = group_size(device);
    const auto lanes = share_sources(sliding, device.is_cpu() && sliding.targets(2) > 1 ? 1 : threads);
    const std::int64_t width = lanes[0] * lanes[1] * lanes[2];
    const std::int64_t count = sliding.target.numel();
    launch(kernels.any.get(device, call.dtype(), {threads}, {width, option_of(sliding)}),
           Items{count * width}, VolumeSizes{sliding.targets(0), sliding.targets(1), sliding.targets(2)},
           count, lanes);
  }
}

const KernelTemplate route_kernel({.module = "window",
                                   .operation = "maximum_backward",
                                   .variant = "scatter",
                                   .file = "kernelry/window_scatter.kr",
                                   .dtypes = floats.list(),
                                   .workgroup_size = {cpu_gang},
                                   .constants = {{"OPTION", 1}}});

void scatter_routes(const Call& call, const Sliding& sliding) {
  const Tensor& target = sliding.target;
  const DType wide = widened(target.dtype());
  const Tensor sums = wide == target.dtype() ? target : Tensor::empty(target.shape(), wide, call.device());
  route_kernel.get(call.device(), call.dtype(), {gang_for(sliding.window.x.output)}, {option_of(sliding)})
      .launch(Groups{sliding.target_planes()}, sliding.source, sums, sliding.indices, sliding.window);
  cast(sums, {.dtype = target.dtype(), .out = target});
}

Fit fits_cpu(const Call&, const Sliding& sliding) {
  return fit_if(sliding.rule == WindowRule::routed && !sliding.is_channels_last());
}

const Variants<const Call&, const Sliding&> window_variants(
    "window", {{"cpu", VariantKind::cpu_kernel, scatter_routes, fits_cpu},
               {"portable", VariantKind::portable, slide_portably}});

}  // namespace

bool Sliding::is_channels_last() const {
  const auto is_images = [&](const Tensor& it, std::int64_t volume) {
    return it.rank() >= 4 && it.numel() == it.size(0) * it.size(1) * volume &&
           channels_moved_last(it).is_contiguous();
  };
  return !(source.is_contiguous() && target.is_contiguous()) && multiplier == 1 &&
         is_images(source, sources(0) * sources(1) * sources(2)) &&
         is_images(target, targets(0) * targets(1) * targets(2)) &&
         (!indices || channels_moved_last(indices).is_contiguous());
}

void slide(const Call& call, const Sliding& given) {
  if (given.target.numel() == 0) return;
  Sliding sliding = given;
  const auto run = [&] { window_variants.run({call.device()}, call, sliding); };
  if (sliding.is_channels_last() && WindowBlocks::plan(sliding)) {
    if (given.weights) {
      sliding.weights = Tensor::empty({given.window.taps(), given.filters}, call.dtype(), call.device());
      sliding.weights.copy_from(swap_last_two(given.weights.reshape({given.filters, -1})));
    }
    return run();
  }
  if (given.weights) sliding.weights = given.weights.contiguous();
  sliding.source = sliding.source.contiguous();
  write_contiguous(given.target, [&](const Tensor& target) {
    sliding.target = target;
    if (sliding.rule == WindowRule::routed) sliding.indices = sliding.indices.contiguous();
    if (sliding.rule != WindowRule::indexed_maximum) return run();
    write_contiguous(given.indices, [&](const Tensor& indices) {
      sliding.indices = indices;
      run();
    });
  });
}

}  // namespace kernelry
