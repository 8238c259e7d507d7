#include "engines/gemm/tilings.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/hardware.hpp>

namespace kernelry {
namespace {

struct Candidate {
  int rows;
  int columns;
  /// Of k in one step.
  int bytes;
  int threads;
  int stages;
  /// How fast a compute unit runs its steps, beside the others of its list, as measured on Hopper.
  double speed;
  /// Its start and its store, as the bytes of k that would take as long.
  int overhead;
};

using Candidates = std::array<Candidate, 8>;

// clang-format off
constexpr Candidates for_wgmma{{
    {128, 256, 128, 256, 4, 1.00, 970}, {128, 128, 128, 256, 3, 0.88, 330}, {128,  64, 128, 128, 3, 0.51, 250},
    { 64, 128, 128, 128, 3, 0.52, 250}, {256,  64, 128, 256, 2, 0.61, 300}, { 64, 256, 128, 128, 2, 0.55, 340},
    { 16, 128, 128, 128, 4, 0.13, 200}, { 64,  64, 128, 128, 4, 0.36, 200}}};
constexpr Candidates for_mma_sync{{
    {128, 256,  64, 256, 4, 0.90, 400}, {128, 128,  64, 128, 3, 1.00, 200}, {128,  64,  64, 128, 3, 0.85, 150},
    { 64, 128,  64, 128, 3, 0.85, 150}, {128, 128,  64, 256, 3, 0.86, 200}, { 64,  64, 128, 128, 3, 0.60, 150},
    { 16, 128, 128, 128, 3, 0.20, 150}, { 32,  32, 128,  64, 2, 0.25, 100}}};
// With no cp.async, and as little shared memory as Vulkan gives, a long step hides the most latency.
constexpr Candidates for_registers{{
    {128, 256,  64, 256, 2, 1.00, 250}, {128, 128, 128, 256, 2, 0.95, 300}, {256,  64,  64, 256, 2, 0.55, 200},
    { 64, 256,  64, 256, 2, 0.55, 200}, {128, 128,  64, 256, 2, 0.65, 200}, { 64,  64, 128, 128, 2, 0.35, 200},
    { 16, 128, 128, 128, 2, 0.15, 150}, { 32,  32, 128,  64, 2, 0.15, 100}}};
constexpr Candidates for_fma{{
    {128, 128,  32, 128, 2, 1.15, 200}, { 64, 128,  64, 128, 2, 1.00, 100}, {128,  64,  64, 128, 2, 0.97, 100},
    { 64,  64,  64, 128, 2, 0.80, 100}, {128, 128,  64, 256, 2, 0.90, 200}, {256,  16,  64, 128, 2, 0.55, 100},
    { 16, 256,  64, 128, 2, 0.60, 100}, { 32,  32,  64,  64, 2, 0.45, 100}}};
// The CPU's compiler keeps a tile's sums in its cache, and pays for each copy of an operand.
constexpr Candidates for_cpu{{
    {128, 256, 256, 256, 1, 1.00, 100}, {256, 128, 256, 256, 1, 1.00, 100}, {128, 128, 256, 128, 1, 0.92, 100},
    { 64, 256, 256, 128, 1, 0.88, 100}, {256,  64, 256, 128, 1, 0.88, 100}, { 64,  64, 256,  64, 1, 0.75, 100},
    { 16, 256, 256,  64, 1, 0.50, 100}, { 32,  32, 128,  32, 1, 0.40, 100}}};
// clang-format on

/// Counted from 1.
const Tunable tiling_number("gemm tiling", {0, 1, 2, 3, 4, 5, 6, 7, 8});
const Tunable parts_of_k("gemm parts", {0, 1, 2, 4, 8, 16});

class Chooser {
public:
  Chooser(Device device, const Gemm::Arguments& work, bool tensor_cores)
      : device_(device),
        properties_(device.properties()),
        work_(work),
        size_(work.size),
        tensor_cores_(tensor_cores),
        item_(static_cast<int>(item_size(tensor_cores ? work.dtype : widened(work.dtype)))) {}

  const Candidates& candidates() const {
    const bool is_wide = item_ == 2 || (item_ < 8 && work_.a_along_k && work_.b_along_k);
    if (!tensor_cores_) return device_.is_cpu() ? for_cpu : for_fma;
    if (device_.backend() == Backend::vulkan || device_.backend() == Backend::hip) return for_registers;
    return is_hopper(device_) && is_wide ? for_wgmma : for_mma_sync;
  }

  /// Whether it fits a thread's registers and the device. The last of a list always does.
  bool fits(const Candidate& it) const {
    const std::size_t bytes = (it.rows + it.columns) * depth(it) * item_size(work_.dtype);
    return words(it) <= most_words() && it.threads <= workgroup_limit(device_) &&
           3 * bytes <= 2 * properties_.shared_memory;
  }

  Tiling with_parts(const Candidate& it, std::int64_t parts) const {
    const std::int64_t all = std::max<std::int64_t>(ceil_div(size_.k, depth(it)), 1);
    std::int64_t steps = ceil_div(all, parts);
    if (properties_.loop_limit > 0)
      steps = std::min(steps, std::max<std::int64_t>(properties_.loop_limit / 64 / depth(it), 1));
    return {it.rows, it.columns, depth(it), it.threads, it.stages, steps, ceil_div(all, steps)};
  }

  std::int64_t tiles(const Candidate& it) const {
    return size_.batches * ceil_div(size_.m, it.rows) * ceil_div(size_.n, it.columns);
  }

  /// In the time that a compute unit takes for one byte of k and one sum, at a speed of 1.
  double cost(const Candidate& it, const Tiling& tiling) const {
    const auto units = static_cast<double>(properties_.compute_units);
    const auto groups = static_cast<double>(tiles(it) * tiling.parts);
    const double bytes = static_cast<double>(tiling.steps) * tiling.depth * item_ + it.overhead;
    double waves = std::ceil(groups / units);
    // A small group that has its compute unit to itself hides little latency.
    if (!is_large(it)) waves = std::max(waves, 1.4);
    // Two of FMA's largest groups share a compute unit, and an odd one is little faster for being alone.
    if (!tensor_cores_ && words(it) == 128 && waves > 2) waves = 2 * std::ceil(waves / 2);
    const double time = waves * bytes * it.rows * it.columns / speed(it);
    if (tiling.parts == 1) return time;

    const double partial_bytes = 8.0 * static_cast<double>(size_.batches * size_.m * size_.n * tiling.parts);
    return time + byte_time() * (partial_bytes / units + launch_bytes);
  }

  /// Whether a launch takes about as long, so that a better tiling is not worth its compilation.
  bool is_brief(const Candidate& it) const {
    return cost(it, with_parts(it, 1)) < (tensor_cores_ ? 3 : 4) * launch_bytes * byte_time();
  }

private:
  /// What a compute unit could read in the time that one more kernel adds.
  static constexpr double launch_bytes = 5e4;

  static bool is_large(const Candidate& it) { return it.rows * it.columns >= 128 * 256; }

  /// The registers of a thread's sums.
  int words(const Candidate& it) const {
    return it.rows * it.columns / it.threads * (item_ == 8 || work_.promotes ? 2 : 1);
  }

  int most_words() const {
    if (device_.is_cpu()) return 128;
    // A CPU's driver takes long to compile large tiles, and gains nothing by them.
    if (!properties_.is_gpu) return 32;
    // For FMA, only Vulkan's compiler does well with 128 sums.
    return tensor_cores_ || item_ == 8 || device_.backend() == Backend::vulkan ? 128 : 64;
  }

  double speed(const Candidate& it) const {
    // Sums of 8-bit floats take registers twice over, which leaves no room for a second group.
    const bool is_alone = &candidates() == &for_wgmma && byte_floats.contains(work_.dtype) && !is_large(it);
    return is_alone ? 0.8 * it.speed : it.speed;
  }

  double byte_time() const { return !tensor_cores_ ? 20 : &candidates() == &for_wgmma ? 200 : 100; }

  int depth(const Candidate& it) const {
    return std::max(it.bytes / item_, !tensor_cores_ && item_size(work_.dtype) >= 4 ? 8 : 16);
  }

  Device device_;
  const DeviceProperties& properties_;
  const Gemm::Arguments& work_;
  const GemmSize& size_;
  bool tensor_cores_;
  /// The bytes of an operand as it is multiplied.
  int item_;
};

}  // namespace

Tiling choose_tiling(Device device, const Gemm::Arguments& work, bool tensor_cores, const Shape& sizes) {
  const Chooser chooser(device, work, tensor_cores);
  const auto pick = [&](const Tunable& choice) { return choice.pick(device, work.dtype, sizes); };
  const Candidates& all = chooser.candidates();
  std::span<const Candidate> allowed = all;
  const auto* usual =
      std::ranges::find_if(all, [](const Candidate& it) { return it.rows == 64 && it.columns == 64; });
  if (const std::int64_t number = pick(tiling_number); number > 0 && chooser.fits(all.at(number - 1))) {
    allowed = allowed.subspan(number - 1, 1);
  } else if (chooser.fits(*usual) && chooser.is_brief(*usual)) {
    allowed = {usual, 1};
  }
  const std::int64_t given_parts = pick(parts_of_k);

  Tiling best = chooser.with_parts(all.back(), 1);
  double least = std::numeric_limits<double>::infinity();
  for (const Candidate& it : allowed) {
    if (!chooser.fits(it)) continue;
    // Split-K fills whole waves of the compute units.
    for (const std::int64_t waves : {0, 1, 2, 3, 4}) {
      const std::int64_t filling =
          device.properties().is_gpu ? waves * device.properties().compute_units / chooser.tiles(it) : 1;
      const Tiling tiling =
          chooser.with_parts(it, given_parts > 0 ? given_parts : std::max<std::int64_t>(filling, 1));
      if (const double cost = chooser.cost(it, tiling); cost < least)
        std::tie(best, least) = std::pair(tiling, cost);
    }
  }
  return best;
}

}  // namespace kernelry
