#include <kernelry/extend/window_blocks.hpp>

#include <numeric>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/views.hpp>

namespace kernelry {
namespace {

constexpr std::int64_t longest_block_stride = 4;
const Tunable most_block_rows("window rows a thread", {0, 8, 4, 2, 1});
const Tunable most_channels("window channels a thread", {0, 8, 4, 2, 1});
/// A thread keeps its patch and its totals in registers, and its taps are unrolled.
constexpr std::int64_t most_block_values = 96;
constexpr std::int64_t most_block_taps = 320;

/// The most elements, within 16 bytes of the first tensor, that every row of both can be moved by.
std::int64_t widest_pack(std::int64_t width, const Tensor& tensor, const Tensor& beside) {
  const auto aligned = [](const Tensor& rows) {
    return static_cast<std::int64_t>(std::min<std::size_t>(address_alignment(rows), 16) /
                                     item_size(rows.dtype()));
  };
  const bool holds_back = beside && address_alignment(beside) < 16;
  return holds_back ? 1 : std::gcd(width, aligned(tensor));
}

/// At least the sources that a block of `outputs` needs along an axis.
std::int64_t patch_size(const WindowAxis& axis, bool backward, std::int64_t outputs) {
  const std::int64_t reach = std::max({axis.span() - 1, axis.padding, axis.stride - 1 + axis.padding});
  return backward ? outputs + ceil_div(reach, axis.stride) : (outputs - 1) * axis.stride + 1 + reach;
}

/// More rows load their shared sources fewer times, but leave room for fewer threads.
std::int64_t usual_rows(const Sliding& sliding, std::int64_t columns) {
  if (sliding.rule == WindowRule::routed) return columns * item_size(sliding.source.dtype()) < 4 ? 2 : 1;
  if (sliding.backward) return 4;
  if (sliding.source.device().is_cpu() && sliding.window.y.stride == 1) return 4;
  return sliding.window.y.stride > 1 ? 2 : std::clamp<std::int64_t>(16 / columns, 2, 8);
}

/// Of so many outputs, and `stride` inputs for each.
WindowBlocks make_blocks(const Sliding& sliding, std::int64_t rows, std::int64_t columns,
                         std::int64_t input_pack, std::int64_t output_pack) {
  const auto& [depth, down, across] = sliding.window;
  WindowBlocks blocks =
      sliding.backward ? WindowBlocks{rows * down.stride, columns * across.stride, output_pack, input_pack}
                       : WindowBlocks{rows, columns, input_pack, output_pack};
  blocks.counts = {sliding.targets(0), ceil_div(sliding.targets(1), blocks.rows),
                   ceil_div(sliding.targets(2), blocks.columns)};
  return blocks;
}

/// A weighted window on channels-last images takes one slice at a time.
std::int64_t unrolled_slices(const Sliding& sliding) {
  return sliding.rule == WindowRule::weighted && sliding.window.z.taps > 1 && sliding.is_channels_last()
             ? 1
             : sliding.window.z.taps;
}

/// What a thread holds for a block of outputs.
std::int64_t block_values(const Sliding& sliding, std::int64_t rows, std::int64_t columns) {
  const auto& [depth, down, across] = sliding.window;
  const std::int64_t patch =
      patch_size(down, sliding.backward, rows) * patch_size(across, sliding.backward, columns);
  return patch * unrolled_slices(sliding) +
         rows * columns * (sliding.backward ? down.stride * across.stride : 1);
}

std::optional<WindowBlocks> plan_channels(const Sliding& sliding) {
  const Tensor& source = sliding.source;
  const auto pick = [&](std::int64_t usual, const Tunable& choice) {
    return pick_or(
        usual, choice, source.device(), source.dtype(),
        {source.size(1), sliding.window.taps(), sliding.window.x.stride, static_cast<int>(sliding.rule)});
  };
  const bool is_one_row = sliding.targets(1) == 1;
  std::int64_t bytes = sliding.rule == WindowRule::routed || sliding.rule == WindowRule::weighted ? 8 : 16;
  // A weight gradient, which is given no weights, holds a sum for each tap.
  if (is_one_row && sliding.rule == WindowRule::weighted && !sliding.weights) bytes = 4;
  // A CPU's neighbouring threads are the lanes of one vector.
  if (source.device().is_cpu()) bytes = 1;
  std::int64_t pack = pick(std::max<std::int64_t>(bytes / item_size(source.dtype()), 1), most_channels);
  const auto has_packs = [&](const Tensor& it) {
    return !it || (it.size(1) % pack == 0 &&
                   address_alignment(it) >= std::min<std::size_t>(pack * item_size(it.dtype()), 16));
  };
  while (!has_packs(source) || !has_packs(sliding.target) || !has_packs(sliding.indices)) pack /= 2;
  const bool overlaps = sliding.window.x.stride == 1 && sliding.window.x.taps > 1;
  const std::int64_t unrolled_taps = sliding.window.taps() / sliding.window.z.taps * unrolled_slices(sliding);
  for (std::int64_t length = pick(!overlaps    ? 1
                                  : is_one_row ? 8
                                               : 4,
                                  most_block_rows);
       length > 0; length /= 2) {
    const std::int64_t rows = is_one_row ? 1 : length;
    const std::int64_t columns = is_one_row ? length : std::min<std::int64_t>(length, 2);
    if (block_values(sliding, rows, columns) <= most_block_values &&
        rows * columns * unrolled_taps * pack <= 2 * most_block_taps)
      return make_blocks(sliding, rows, columns, pack, pack);
  }
  return std::nullopt;
}

}  // namespace

std::optional<WindowBlocks> WindowBlocks::plan(const Sliding& sliding) {
  const auto& [depth, down, across] = sliding.window;
  if (std::max(down.stride, across.stride) > longest_block_stride || sliding.window.dwarfs_input())
    return std::nullopt;
  if (sliding.is_channels_last()) return plan_channels(sliding);
  const bool backward = sliding.backward;
  const Tensor& input = backward ? sliding.target : sliding.source;
  const Tensor& output = backward ? sliding.source : sliding.target;

  // A block is some whole outputs, and `stride` inputs for each.
  std::int64_t input_pack = widest_pack(across.input, input, {});
  // A CPU's neighbouring threads are the lanes of one vector, so each has one column of outputs.
  if (input.device().is_cpu()) input_pack = backward ? std::gcd(input_pack, across.stride) : 1;
  for (; input_pack > 0; input_pack /= 2) {
    const std::int64_t columns = std::lcm(input_pack, across.stride) / across.stride;
    const std::int64_t output_pack = std::gcd(columns, widest_pack(across.output, output, sliding.indices));
    for (std::int64_t rows =
             pick_or(usual_rows(sliding, columns), most_block_rows, input.device(), input.dtype(),
                     {down.input, across.input, sliding.window.taps(), across.stride, backward});
         rows > 0; rows /= 2) {
      if (block_values(sliding, rows, columns) <= most_block_values / (sliding.indices ? 2 : 1) &&
          rows * columns * sliding.window.taps() <= most_block_taps && rows / 2 < down.output) {
        return make_blocks(sliding, rows, columns, input_pack, output_pack);
      }
    }
  }
  return std::nullopt;
}

int WindowBlocks::threads(Device device) { return device.is_cpu() ? 16 : group_size(device, 128); }

std::vector<KernelTemplate::Constant> WindowBlocks::declared_constants() {
  return {{"Z_TAPS", 1},     {"Z_STRIDE", 1}, {"Y_TAPS", 3},      {"Y_STRIDE", 2},    {"Y_PADDING", 1},
          {"Y_DILATION", 1}, {"X_TAPS", 3},   {"X_STRIDE", 2},    {"X_PADDING", 1},   {"X_DILATION", 1},
          {"ROWS", 2},       {"COLUMNS", 2},  {"SOURCE_PACK", 1}, {"TARGET_PACK", 2}, {"OPTION", 1}};
}

std::array<std::int64_t, 15> WindowBlocks::constants(const Window& window, std::int64_t option) const {
  const auto& [z, y, x] = window;
  return {z.taps,    z.stride,   y.taps, y.stride, y.padding,   y.dilation,  x.taps, x.stride,
          x.padding, x.dilation, rows,   columns,  source_pack, target_pack, option};
}

}  // namespace kernelry
