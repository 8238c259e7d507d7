#include <kernelry/extend/rows.hpp>

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/blocks.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>
#include <kernelry/ops/elementwise.hpp>
#include <kernelry/ops/reduction.hpp>

#include "engines/operator_file.hpp"

namespace kernelry {
namespace {

const Tunable slots_wanted("rows packs a thread", {0, 1, 2, 4, 8});
const Tunable pack_bytes("rows pack bytes", {0, 16, 8});
const Tunable least_threads("rows threads", {256, 128, 512});
const Tunable is_streamed("rows streamed", {0, 1});
const Tunable streams_small_work("rows streamed if small", {1, 0});
const Tunable interleaved_rows("rows interleaved", {0, 8, 16, 32, 64});
const Tunable parts_a_unit("rows parts a compute unit", {0, 1, 2, 3, 4, 6, 8});

/// How threads share the rows. rows.kr explains the constants.
struct Layout {
  int pack;
  std::int64_t lanes;
  std::int64_t slots;
  bool streamed;
  /// How many rows interleave their lanes; 1 where a row's lanes are neighbours.
  std::int64_t interleave = 1;
  int least_threads = 256;
};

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

  Layout choose() const {
    // Small work takes about as long as its launch, so all of its shapes share two kernels.
    if (length_ <= 2048 && plan_.rows.count * length_ < 1 << 16 && pick(streams_small_work) != 0) {
      return {1, group_size(device_, length_ <= 128 ? 32 : 256), 1, true};
    }
    const int neighbours = plan_.rows.last - 1;
    const bool rows_interleave = plan_.walk.run_stride(0) != 1 && plan_.walk.stride(0, neighbours) == 1 &&
                                 plan_.walk.size(neighbours) >= 16;
    // Such a group is exactly its rows' lanes, since they size its shared memory.
    if (rows_interleave && length_ <= 1 << 16) return interleaved();
    Layout layout = side_by_side();
    layout.least_threads = static_cast<int>(pick(least_threads));
    return layout;
  }

private:
  Layout side_by_side() const {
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

  Layout interleaved() const {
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

/// Into how many parts the rows are dealt, each with sums of its own. A part's rows are a multiple of 8
/// apart, so that their packs start alike.
std::int64_t count_parts(Device device, DType dtype, const Shape& matrix) {
  const DeviceProperties& properties = device.properties();
  const std::int64_t rows = matrix[0];
  const std::int64_t usual = std::bit_floor(
      std::max<std::uint64_t>(32768 / std::max<std::uint64_t>(matrix[1] * item_size(dtype), 1), 2));
  const std::int64_t filling = properties.compute_units * pick_or(usual, parts_a_unit, device, dtype, matrix);
  const std::int64_t most_turns =
      properties.loop_limit > 0 ? std::max<std::int64_t>(16 / (matrix[1] / 4096 + 1), 1) : 1024;
  // A part more than whole waves of them would run alone, after all the others.
  return std::min(rows, std::max(filling / 8 * 8, round_up(ceil_div(rows, most_turns), 8)));
}

KernelTemplate::Description describe_rows(const RowFunction::Description& function) {
  std::vector<KernelTemplate::Constant> all{{"LANES", 64},     {"SLOTS", 2},  {"STREAMED", 0},
                                            {"INTERLEAVE", 1}, {"RAGGED", 1}, {"SURE", 1}};
  all.insert(all.end(), function.constants.begin(), function.constants.end());
  const OperatorFile file(function.name, function.file, function.source);
  return {.module = std::string(function.module),
          .operation = std::string(function.name),
          .file = "kernelry/rows.kr",
          .dtypes = function.dtypes.list(),
          .defines = {{"FUNCTION_FILE", file.quoted_name}, {"FUNCTION", std::string(function.name)}},
          .constants = std::move(all),
          .headers = file.headers};
}

}  // namespace

RowFunction::RowFunction(const Description& description)
    : kernel_(describe_rows(description),
              {{"INPUTS", description.inputs},
               {"WEIGHTS", description.weights},
               {"OUTPUTS", description.outputs, "out"},
               {"SUMS", description.sums, "inout"},
               {"ROW_INPUTS", description.row_inputs, "in", false},
               {"ROW_OUTPUTS", description.row_outputs, "out", false}},
              description.numbers),
      on_cpu_(description.on_cpu) {}

struct RowFunction::Work {
  /// `parts` is how many rows each partial sum has.
  void run(std::int64_t parts, const auto& run_plan) const {
    const Shape& shape = arguments.inputs[0]->shape();
    const DimSet along = 1U << dim;
    Operands operands(call, shape);
    RowPlan plan{operands, arguments.numbers, arguments.constants};
    operands.add(arguments.inputs);
    plan.input_count = operands.count();
    // A weight runs along the row, so it takes a dim of 1 for each that follows the row's.
    std::vector<Tensor> columns;
    columns.reserve(dim + 1 < shape.size() ? arguments.weights.size() : 0);
    for (const TensorRef weight : arguments.weights) {
      if (!*weight || weight->rank() != 1 || dim + 1 == shape.size()) {
        operands.add({weight});
        continue;
      }
      Shape sizes{weight->size(0)};
      Shape strides{weight->strides()[0]};
      while (sizes.size() < shape.size() - dim) sizes.push_back(1), strides.push_back(0);
      operands.add({columns.emplace_back(as_strided(*weight, sizes, strides))});
    }
    plan.first_output = operands.count();
    operands.add(arguments.outputs);
    plan.first_sum = operands.count();
    std::vector<Tensor> partial_sums(arguments.sums.size());
    plan.parts = parts;
    for (std::size_t i = 0; i < arguments.sums.size(); ++i) {
      partial_sums.at(i) = Tensor::empty({plan.parts, shape[1]}, widened(call.dtype()), call.device());
      operands.add({partial_sums[i]});
    }
    plan.element_count = operands.count();
    operands.add_reduced(arguments.row_inputs, along);
    plan.first_row_output = operands.count();
    operands.add_reduced(arguments.row_outputs, along);
    plan.walk = Walk(operands);
    plan.rows = plan.walk.nest(operands, all_dims(shape.size()) & ~along, 0);
    plan.walk.nest(operands, along, 0);
    if (arguments.sums.empty()) plan.parts = plan.rows.count;

    if (plan.rows.count > 0 && (plan.walk.run_length() > 0 || !arguments.row_outputs.empty())) run_plan(plan);
    for (std::size_t i = 0; i < arguments.sums.size(); ++i) {
      const Tensor& total = *arguments.sums[i];
      const bool is_wide = total.dtype() == partial_sums[i].dtype();
      const Tensor wide = sum(partial_sums[i], {.dim = 0, .out = is_wide ? total : Tensor()});
      if (!is_wide) cast(wide, {.dtype = total.dtype(), .out = total});
    }
  }

  const RowFunction& function;
  Call& call;
  int dim;
  const Arguments& arguments;
};

const Variants<const RowFunction::Work&> RowFunction::variants_(
    "rows", {{"cpu", VariantKind::cpu, run_on_cpu,
              [](const Work& work) { return fit_if(work.function.on_cpu_ != nullptr); }},
             {"portable", VariantKind::portable, run_portably}});

void RowFunction::run_on_cpu(const Work& work) {
  const std::int64_t rows = work.arguments.sums.empty() ? 0 : work.arguments.inputs[0]->size(0);
  work.run(std::min<std::int64_t>(ceil_div(rows, 16), 64), [&](const RowPlan& plan) {
    run_rows_on_cpu(work.call, plan, work.function.on_cpu_(host_dtype(work.call.dtype())));
  });
}

void RowFunction::run_portably(const Work& work) {
  const Call& call = work.call;
  work.run(work.arguments.sums.empty()
               ? 0
               : count_parts(call.device(), call.dtype(), work.arguments.inputs[0]->shape()),
           [&](const RowPlan& plan) { work.function.launch(call, plan); });
}

void RowFunction::run(Call& call, int dim, const Arguments& arguments) const {
  variants_.run({call.device()}, {*this, call, dim, arguments});
}

void RowFunction::launch(const Call& call, const RowPlan& plan) const {
  const Layout layout = Planner(call, plan).choose();
  const Packing packing(plan.operands, plan.walk, plan.element_count, layout.pack);
  const bool ragged = packing.lead >= 0 || plan.walk.run_length() % layout.pack != 0;
  const std::int64_t fewest_packs =
      (plan.walk.run_length() - (packing.lead < 0 ? 0 : layout.pack - 1)) / layout.pack;
  const std::int64_t sure = layout.streamed ? 0 : fewest_packs / layout.lanes;
  const int threads =
      std::max<int>(layout.lanes * layout.interleave, group_size(call.device(), layout.least_threads));
  std::array<std::int64_t, KernelTemplate::max_constants> constants{
      layout.lanes, layout.slots, layout.streamed, layout.interleave, ragged, sure};
  call.check(plan.constants.size() + 6 <= constants.size(), "it is given too many constants");
  const auto constants_end = std::copy(plan.constants.begin(), plan.constants.end(), constants.begin() + 6);
  kernel_.launch(call, {.operands = plan.operands,
                        .walk = plan.walk,
                        .packing = packing,
                        .numbers = plan.numbers,
                        .constants = {constants.begin(), constants_end},
                        .arguments = {plan.rows.count, plan.parts},
                        .group_size = threads,
                        .size = Groups{ceil_div(plan.parts, threads / layout.lanes)}});
}

}  // namespace kernelry
