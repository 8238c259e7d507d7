#include "ops/attention/tiling.hpp"

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/kernel_template.hpp>

namespace kernelry {
namespace {

/// A group holds some lines of one side, and passes over those of the other, a step at a time.
struct Block {
  int held;
  int step;
  int threads;
  bool in_registers = false;
};

/// From the fastest. The last of each list fits any device once its rows are sliced.
constexpr Block for_gpu[] = {{128, 128, 256}, {128, 64, 256}, {64, 64, 128}, {64, 32, 128},
                             {32, 32, 64},    {16, 64, 128},  {16, 32, 64},  {16, 16, 32}};
/// Where products take registers as they are.
constexpr Block for_direct_forward[] = {{128, 64, 128}, {128, 64, 256, true}, {64, 64, 128}, {64, 32, 128},
                                        {32, 32, 64},   {16, 64, 128},        {16, 32, 64},  {16, 16, 32}};
constexpr Block for_direct_backward[] = {{128, 64, 256, true}, {128, 32, 256, true}, {64, 64, 128},
                                         {64, 32, 128},        {32, 32, 64},         {16, 64, 128},
                                         {16, 32, 64},         {16, 16, 32}};
/// Groups share a compute unit, so that one's exponentials run beside another's products. The first is for a
/// forward pass whose rows are so wide that the cache could not feed the second.
constexpr Block for_wgmma[] = {{128, 64, 256}, {64, 64, 128}, {64, 32, 128}, {32, 32, 64},
                               {16, 64, 128},  {16, 32, 64},  {16, 16, 32}};
/// Intel's threads have 128 registers in all, so more of them share a tile. A software driver is as short.
constexpr Block for_few_registers[] = {
    {64, 32, 128}, {32, 32, 128}, {16, 64, 128}, {16, 32, 128}, {16, 16, 32}};
constexpr Block for_cpu[] = {{32, 64, 16}, {16, 64, 16}, {16, 32, 16}};

/// Counted from 1, in the device's list.
const Tunable block_number("attention block", {0, 1, 2, 3, 4, 5, 6, 7, 8});
const Tunable parts_of_keys("attention parts", {0, 1, 2, 4, 8, 16, 32});

class AttentionChooser {
public:
  AttentionChooser(Device device, DType dtype, bool tensor_cores, AttentionPass pass,
                   const AttentionSize& size)
      : device_(device),
        properties_(device.properties()),
        dtype_(dtype),
        pass_(pass),
        size_(size),
        has_tensor_cores_(tensor_cores),
        is_direct_(tensor_cores && multiplies_registers(device, dtype)),
        has_few_registers_(!device.is_cpu() && !tensor_cores &&
                           (!properties_.is_gpu || properties_.vendor.starts_with("Intel"))) {}

  AttentionTiling choose() const {
    const std::span<const Block> blocks = candidates();
    const auto number = static_cast<std::size_t>(pick_or(0, block_number, device_, dtype_, sizes()));
    const std::int64_t lines = pass_ == AttentionPass::key_gradients ? size_.keys : size_.rows;
    for (int slices = 1; slices <= 16; slices *= 2) {
      if (number > 0 && number <= blocks.size() && fits(blocks[number - 1], slices))
        return tiling(blocks[number - 1], slices);
      for (const Block& block : blocks) {
        if (block.held < 2 * std::max<std::int64_t>(lines, 16) && fits(block, slices))
          return tiling(block, slices);
      }
    }
    return tiling(blocks.back(), 16);
  }

private:
  std::span<const Block> candidates() const {
    if (device_.is_cpu()) return for_cpu;
    if (has_few_registers_) return for_few_registers;
    if (!is_direct_) return for_gpu;
    if (is_hopper(device_)) {
      const bool is_wide = pass_ == AttentionPass::forward && size_.width > 96 &&
                           std::max(size_.width, size_.value_width) <= 128 &&
                           size_.key_heads * size_.rows >= 256 * properties_.compute_units;
      return std::span(for_wgmma).subspan(is_wide ? 0 : 1);
    }
    return pass_ == AttentionPass::forward ? for_direct_forward : for_direct_backward;
  }

  Shape sizes() const {
    return {static_cast<int>(pass_), size_.key_heads, size_.rows, size_.keys, size_.width, size_.value_width};
  }

  std::int64_t sliced(std::int64_t width, int slices) const {
    const std::int64_t least = round_up(std::max<std::int64_t>(ceil_div(width, slices), 1), 16);
    // Only a power of two spreads over all the threads.
    return has_few_registers_ ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(least)) : least;
  }

  bool fits(const Block& block, int slices) const {
    const std::int64_t width = sliced(size_.width, slices), value_width = sliced(size_.value_width, slices);
    const bool is_forward = pass_ == AttentionPass::forward;
    const std::int64_t results =
        (is_forward ? 0 : width) + (pass_ == AttentionPass::query_gradient ? 0 : value_width);
    if (block.in_registers && slices > 1) return false;
    const std::int64_t held_width = width + (is_forward ? 0 : value_width);
    const std::int64_t registers =
        block.held *
        (results + block.step * (is_forward ? 1 : 2) + (block.in_registers ? held_width / 2 : 0)) /
        block.threads;
    // A line of a shared tile may be padded. Each tile of scores may pass through one too.
    const std::int64_t padding = device_.is_cpu() ? 32 : 8;
    const bool has_whole_rows = is_direct_ && 2 * block.held >= block.threads;
    const std::int64_t elements =
        block.step * (width + value_width + 2 * padding) +
        (block.in_registers ? 0 : block.held * (held_width + 2 * padding)) +
        (has_whole_rows ? 0 : (is_forward ? 1 : 2) * block.held * (block.step + padding));
    // The CPU turns a copy of each tile that it multiplies by its transpose.
    const std::int64_t turned =
        device_.is_cpu() ? (block.step + padding) * (width + (is_forward ? 0 : value_width)) : 0;
    // Row sums, dropout's bits, statistics and the stores of tensor cores take some more.
    const std::int64_t more = (has_tensor_cores_ ? 32 * block.threads : 0) +
                              (has_whole_rows ? 12 : 160) * block.held + block.held * block.step / 8 +
                              (is_forward ? 0 : 36 * block.step);
    const auto item = static_cast<std::int64_t>(device_.is_cpu() ? 4 : item_size(dtype_));
    return block.threads <= workgroup_limit(device_) && registers <= most_registers() &&
           (elements + turned) * item + more <= static_cast<std::int64_t>(properties_.shared_memory);
  }

  /// For a thread's tiles. For a CPU they are memory, but each lengthens the compilation.
  int most_registers() const {
    if (device_.is_cpu()) return 512;
    if (has_few_registers_) return pass_ == AttentionPass::forward ? 32 : 40;
    if (!properties_.is_gpu) return 48;
    return is_direct_ ? 224 : has_tensor_cores_ ? 192 : 96;
  }

  AttentionTiling tiling(const Block& block, int slices) const {
    const bool holds_keys = pass_ == AttentionPass::key_gradients;
    return {.rows = holds_keys ? block.step : block.held,
            .keys = holds_keys ? block.held : block.step,
            .width = sliced(size_.width, slices),
            .value_width = sliced(size_.value_width, slices),
            .slices = slices,
            .threads = block.threads,
            .stages = properties_.is_gpu ? 2 : 1,
            .holds_in_registers = block.in_registers,
            .resident_groups = is_direct_ && is_hopper(device_) && block.threads == 256 ? 2 : 0,
            .parts = pass_ == AttentionPass::forward && size_.value_width > 0 ? parts(block, slices) : 1};
  }

  /// Enough to give each compute unit a group or two, each of a few steps at least.
  std::int64_t parts(const Block& block, int slices) const {
    const std::int64_t groups = size_.key_heads * ceil_div(size_.rows, block.held) * slices;
    const bool is_small = properties_.is_gpu && block.held == 16;
    const std::int64_t wanted =
        properties_.compute_units * (is_small && device_.backend() != Backend::vulkan ? 2 : 1);
    const std::int64_t steps = ceil_div(size_.keys, block.step);
    std::int64_t count = std::min(wanted / groups, is_small && steps > 3 ? steps : steps / 2);
    if (properties_.loop_limit > 0)
      count = std::max(count, ceil_div(steps * (size_.width + 256), properties_.loop_limit));
    return pick_or(std::max<std::int64_t>(count, 1), parts_of_keys, device_, dtype_, sizes());
  }

  Device device_;
  const DeviceProperties& properties_;
  DType dtype_;
  AttentionPass pass_;
  const AttentionSize& size_;
  bool has_tensor_cores_;
  bool is_direct_;
  bool has_few_registers_;
};

}  // namespace

AttentionTiling choose_attention_tiling(Device device, DType dtype, bool tensor_cores, AttentionPass pass,
                                        const AttentionSize& size) {
  return AttentionChooser(device, dtype, tensor_cores, pass, size).choose();
}

}  // namespace kernelry
