#include "engines/rows/layout.hpp"

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>

#include "engines/cpu_plans.hpp"

namespace kernelry {
namespace {

const Tunable slots_wanted("rows packs a thread", {0, 1, 2, 4, 8});
const Tunable pack_bytes("rows pack bytes", {0, 16, 8});
const Tunable least_threads("rows threads", {256, 128, 512});
const Tunable is_streamed("rows streamed", {0, 1});
const Tunable streams_small_work("rows streamed if small", {1, 0});
const Tunable interleaved_rows("rows interleaved", {0, 8, 16, 32, 64});
const Tunable parts_a_unit("rows parts a compute unit", {0, 1, 2, 3, 4, 6, 8});

struct Budget {
  int threads;
  /// The 32-bit registers that a thread may fill with its row, in the largest group and in one of half the
  /// size.
  int registers;
  int registers_at_half;
};

Budget budget_of(Device device) {
  if (!device.properties().is_gpu) return {group_size(device, 256), 32, 0};
  return {group_size(device, 1024), 40, 104};
}

std::int64_t power_of_two_from(std::int64_t value) { return std::bit_ceil<std::uint64_t>(value); }

/// Many slots round up, so that few lengths need a kernel of their own.
std::int64_t bucketed(std::int64_t slots) { return slots <= 13 ? slots : round_up(slots, 2); }

class Planner {
public:
  Planner(const Call& call, const RowPlan& plan)
      : plan_(plan),
        device_(call.device()),
        budget_(budget_of(device_)),
        length_(plan.walk.run_length()),
        item_(static_cast<int>(item_size(call.dtype()))),
        registers_((plan.input_count + plan.element_count - plan.first_sum) * std::max(item_ / 4, 1)) {}

  RowLayout choose() const {
    if (is_small()) return {1, group_size(device_, length_ <= 128 ? 32 : 256), 1, true};
    // Such a group is exactly its rows' lanes, since they size its shared memory.
    if (rows_interleave() && length_ <= 1 << 16) return interleaved();
    RowLayout layout = side_by_side();
    layout.least_threads = static_cast<int>(pick(least_threads));
    return layout;
  }

  /// A group is one gang, unless its row is so long that a lane's sum would round too often.
  RowLayout choose_for_cpu() const {
    constexpr std::int64_t most_terms = 2048;
    RowLayout layout{.pack = 1,
                     .lanes = cpu_gang,
                     .slots = 1,
                     .streamed = true,
                     .least_threads = cpu_gang,
                     .gang = cpu_gang};
    const bool takes_whole_rows =
        plan_.first_sum == plan_.element_count && length_ <= (rows_interleave() ? most_terms : 8);
    layout.lanes = takes_whole_rows
                       ? 1
                       : std::clamp<std::int64_t>(power_of_two_from(length_ / most_terms), cpu_gang, 1024);
    const std::int64_t slots =
        2000 / std::max(plan_.first_sum - plan_.first_output, 1) / std::max(item_ / 4, 1);
    if (is_small() || layout.lanes > cpu_gang || length_ > slots * layout.lanes || pick(is_streamed) != 0)
      return layout;
    layout.slots = slots;
    layout.streamed = false;
    return layout;
  }

private:
  /// Small work takes about as long as its launch, so its shapes share a few kernels.
  bool is_small() const {
    return length_ <= 2048 && plan_.rows.count * length_ < 1 << 16 && pick(streams_small_work) != 0;
  }

  bool rows_interleave() const {
    const int neighbours = plan_.rows.last - 1;
    return plan_.walk.run_stride(0) != 1 && plan_.walk.stride(0, neighbours) == 1 &&
           plan_.walk.size(neighbours) >= 16;
  }

  RowLayout side_by_side() const {
    int pack = Packing::widest(plan_.operands, plan_.walk, plan_.first_sum);
    // Ragged rows of 16 bits were measured faster in shorter packs, which leave shorter edges.
    const bool prefers_short = item_ == 2 && length_ % pack != 0 && plan_.first_sum == plan_.element_count;
    if (pick(pack_bytes, prefers_short ? 8 : 16) == 8) pack = std::max(pack / 2, 1);
    // A row must hold a whole pack wherever it starts.
    if (length_ < 2 * pack || packing(pack).access_of(0) != Packing::packed) pack = 1;
    const std::int64_t packs = length_ / pack;
    const int per_slot = pack * registers_;
    const std::int64_t wanted_slots = pick(slots_wanted, pack == 1               ? 16 / plan_.input_count
                                                         : plan_.input_count > 1 ? 3
                                                         : prefers_short         ? 8
                                                                                 : 5);

    const std::int64_t lanes =
        std::min<std::int64_t>(power_of_two_from(ceil_div(packs, wanted_slots)), budget_.threads);
    const std::int64_t slots = bucketed(ceil_div(packs, lanes));
    if (lanes < budget_.threads || slots * per_slot <= budget_.registers) return {pack, lanes, slots, false};
    const std::int64_t more_slots = bucketed(ceil_div(packs, lanes / 2));
    if (more_slots * per_slot <= budget_.registers_at_half && !pick(is_streamed))
      return {pack, lanes / 2, more_slots, false};
    return {pack, group_size(device_, 1024), pack == 1 ? 8 : 2, true};
  }

  RowLayout interleaved() const {
    // More rows move longer runs of memory, and fewer let two groups share a compute unit.
    const bool is_aligned = plan_.walk.run_stride(0) * item_ % 32 == 0;
    const int least_rows = std::min<int>(
        pick(interleaved_rows, item_ == 8 || (item_ == 2 && is_aligned) ? 16 : 32), budget_.threads);
    const std::int64_t lanes = std::min<std::int64_t>(power_of_two_from(ceil_div(length_, 16)),
                                                      std::min(budget_.threads / least_rows, 32));
    const std::int64_t rows = std::max<std::int64_t>(least_rows, group_size(device_) / lanes);
    const std::int64_t slots = round_up(ceil_div(length_, lanes), 4);
    const bool streamed = slots * registers_ > budget_.registers;
    return {1, lanes, streamed ? 8 : slots, streamed, rows};
  }

  std::int64_t pick(const Tunable& choice, std::int64_t usual = 0) const {
    return pick_or(usual, choice, device_, plan_.operands[0].dtype(),
                   {plan_.rows.count, length_, plan_.element_count});
  }
  Packing packing(int pack) const { return {plan_.operands, plan_.walk, plan_.element_count, pack}; }

  const RowPlan& plan_;
  Device device_;
  Budget budget_;
  std::int64_t length_;
  int item_;
  /// For one element of every input.
  int registers_;
};

}  // namespace

RowLayout choose_layout(const Call& call, const RowPlan& plan) {
  const Planner planner(call, plan);
  return plan.for_cpu ? planner.choose_for_cpu() : planner.choose();
}

std::int64_t count_parts(const Call& call, const RowPlan& plan, const Shape& matrix) {
  if (plan.for_cpu) return std::min<std::int64_t>(ceil_div(matrix[0], 16), 64);
  const Device device = call.device();
  const DType dtype = call.dtype();
  const DeviceProperties& properties = device.properties();
  const std::int64_t rows = matrix[0];
  const std::int64_t usual = std::bit_floor(
      std::max<std::uint64_t>(32768 / std::max<std::uint64_t>(matrix[1] * item_size(dtype), 1), 2));
  const std::int64_t filling = properties.compute_units * pick_or(usual, parts_a_unit, device, dtype, matrix);
  const std::int64_t most_turns =
      properties.loop_limit > 0 ? std::max<std::int64_t>(16 / (matrix[1] / 4096 + 1), 1) : 1024;
  // A part's rows are a multiple of 8 apart, so that their packs start alike. A part more than whole waves of
  // them would run alone, after all the others.
  return std::min(rows, std::max(filling / 8 * 8, round_up(ceil_div(rows, most_turns), 8)));
}

}  // namespace kernelry
