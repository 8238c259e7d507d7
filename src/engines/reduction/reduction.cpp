#include <kernelry/extend/reduction.hpp>

#include <algorithm>
#include <bit>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/variants.hpp>

#include "engines/cpu_plans.hpp"
#include "engines/operator_file.hpp"

namespace kernelry {
namespace {

const Tunable wanted_groups("reduction groups", {0, 1024, 2048, 4096, 8192});
const Tunable steps_a_lane("reduction packs a thread", {16, 4, 8, 32});
/// Up to this many outputs, each has a whole workgroup.
constexpr std::int64_t few_outputs = 1024;
/// A thread takes this many packs before the work is split further.
constexpr std::int64_t least_trips = 16;
/// Or this many, if that saves the second launch of a reduction of so few packs that a launch costs more.
constexpr std::int64_t one_pass_trips = 36;
constexpr std::int64_t few_packs = 1 << 19;

#include <kernelry/structs/reduction.kr>

struct Plan {
  Walk walk;
  /// Whether the run is a kept dim.
  bool by_columns;
  Loop kept{};
  Loop reduced{};
};

/// How threads share the work. reduction.kr and ReductionSizes explain these.
struct Shares {
  int threads;
  std::int64_t lanes;
  int merge_lanes;
  std::int64_t groups;
  std::int64_t runs = 1;
  std::int64_t targets;
  std::int64_t steps;
  std::int64_t span;
  int gang = 0;
};

/// The operands as members of `owner`, and then the numbers.
std::string arguments_of(std::string_view owner, std::string_view operands, std::string_view numbers) {
  std::vector<std::string> arguments;
  for (const OperandName& operand : parse_operands(operands))
    arguments.push_back(formatted("{}.{}", owner, operand.name));
  for (const OperandName& number : parse_operands(numbers)) arguments.push_back("numbers." + number.name);
  return joined(arguments);
}

OperandKernel make_kernel(const Reduction::Description& function, const char* variant,
                          const char* entry_point, bool by_columns) {
  const OperatorFile file(function.name, function.file, function.source);
  const std::vector<OperandName> state = parse_operands(function.state);
  return {{.module = std::string(by_columns && function.reduces_all_dims ? "" : function.module),
           .operation = std::string(function.name),
           .variant = variant,
           .file = "kernelry/reduction.kr",
           .entry_point = entry_point,
           .dtypes = function.dtypes.list(),
           .defines = {{"FUNCTION", file.quoted_name},
                       {"LIFT_ARGUMENTS", arguments_of("e", function.inputs, function.numbers)},
                       {"FINISH_ARGUMENTS", arguments_of("results", function.outputs, function.numbers)},
                       {"STATE_MEMBERS", joined(state, " ",
                                                [](const OperandName& field) {
                                                  return formatted("{} {};", field.value_type, field.name);
                                                })},
                       {"PART_PARAMETERS", joined(state, ", ",
                                                  [](const OperandName& field) {
                                                    return formatted("inout {} {}_parts[]", field.value_type,
                                                                     field.name);
                                                  })}},
           .constants = {{"KEPT_FIRST", by_columns},
                         {"KEPT_LAST", 1 + by_columns},
                         {"LANES", 8},
                         {"SPLIT", 1},
                         {"GANG", 0}},
           .headers = file.headers},
          {{"INPUTS", function.inputs}, {"OUTPUTS", function.outputs, "out", false}},
          function.numbers};
}

/// Into how many parts to split the steps that an output's lanes share.
std::int64_t part_count(Device device, std::int64_t wanted, std::int64_t trips) {
  // A short chain of additions rounds less, and a device may bound a thread's loops, inner ones included.
  const std::int64_t loop_limit = device.properties().loop_limit;
  const std::int64_t most_trips = loop_limit > 0 ? loop_limit / 256 : 1024;
  return std::max({std::min(wanted, trips / least_trips), ceil_div(trips, most_trips), std::int64_t{1}});
}

}  // namespace

Reduction::Reduction(const Description& description)
    : rows_(make_kernel(description, "", "reduce_rows", false)),
      columns_(make_kernel(description, "columns", "reduce_columns", true)),
      merge_(make_kernel(description, "merge", "merge_parts", false)),
      ignores_position_(description.ignores_position) {
  for (const OperandName& field : parse_operands(description.state)) {
    if (field_count_ == max_fields || (field.value_type != "real" && field.value_type != "i64"))
      fail(ErrorCode::invalid_argument, "{}: its state must be {} fields at most, each real or i64",
           description.name, max_fields);
    field_is_real_.at(field_count_++) = field.value_type == "real";
  }
}

DType Reduction::field_dtype(const Call& call, int field) const {
  return field_is_real_[field] ? widened(call.dtype()) : DType::i64;
}

struct Reduction::Work {
  Plan make_plan(bool in_columns) const {
    Plan plan{Walk(operands), in_columns};
    if (!in_columns) plan.kept = plan.walk.nest(operands, kept, 0);
    plan.reduced = plan.walk.nest(operands, reduced, function.ignores_position_ ? 0 : Walk::keep_order);
    if (in_columns) plan.kept = plan.walk.nest(operands, kept, 0);
    return plan;
  }

  void run_portably() const {
    const Plan plan = make_plan(by_columns);
    const Device device = call.device();
    const Walk& walk = plan.walk;
    const int threads = group_size(device);
    const std::int64_t outputs = plan.kept.count;
    const auto pick = [&](const Tunable& choice, std::int64_t usual = 0) {
      return pick_or(usual, choice, device, call.dtype(),
                     {outputs, plan.reduced.count, plan.by_columns, function.field_count_});
    };

    const unsigned still = plan.by_columns ? Packing::still(walk, input_count) : 0;
    int pack = Packing::widest(operands, walk, input_count, still);
    // The column form keeps a Total for each element of each thread's pack in shared memory.
    std::size_t total_size = 0;
    for (int i = 0; i < function.field_count_; ++i)
      total_size = std::max(total_size, function.field_count_ * item_size(function.field_dtype(call, i)));
    while (plan.by_columns && pack > 1 && threads * pack * total_size > device.properties().shared_memory) {
      pack /= 2;
    }
    Packing packing(operands, walk, input_count, pack,
                    plan.by_columns ? Packing::Starts::aligned : Packing::Starts::anywhere);
    packing.set_still(still);

    // `lanes` threads share the `steps` of one target: an output, or in the column form a pack of them.
    const std::int64_t run_count = plan.by_columns ? outputs : plan.reduced.count;
    const std::int64_t pieces = run_count == 0 ? 0 : run_count / walk.run_length() * packing.slots;
    const std::int64_t targets = plan.by_columns ? pieces : outputs;
    const std::int64_t steps = plan.by_columns ? plan.reduced.count : pieces;
    std::int64_t lanes = threads;
    const bool in_one_pass =
        plan.by_columns && targets * steps <= few_packs && steps <= one_pass_trips * (threads / 4);
    if (plan.by_columns) {
      lanes = threads / (targets >= 32 ? 32 : targets >= 8 ? 8 : 4);
      if (in_one_pass && steps > one_pass_trips * lanes) lanes = threads / 4;
    } else if (outputs > few_outputs) {
      lanes =
          std::min<std::int64_t>(threads, std::bit_ceil<std::uint64_t>(ceil_div(steps, pick(steps_a_lane))));
    }
    const std::int64_t groups = ceil_div(targets, threads / lanes);
    // The last wave of many groups is a small part of a large GPU's work. Packed columns take one wave, since
    // each of their groups leaves many totals to merge.
    const bool one_wave = plan.by_columns && packing.access_of(0) == Packing::packed;
    const std::int64_t usual_groups = in_one_pass ? 1 : one_wave ? 1024 : 4096;
    const std::int64_t wanted_parts =
        part_count(device, pick(wanted_groups, usual_groups) / groups, ceil_div(steps, lanes));
    const std::int64_t span = std::max(round_up(ceil_div(steps, wanted_parts), 4 * lanes), lanes);
    launch(plan, packing,
           {.threads = threads,
            .lanes = lanes,
            .merge_lanes = outputs > few_outputs ? std::min(32, threads) : threads,
            .groups = groups,
            .targets = targets,
            .steps = steps,
            .span = span});
  }

  /// The lanes of a vector lie along the kept run or the reduced one, whichever suits it better.
  void run_on_cpu() const {
    const Plan columns = make_plan(true);
    const std::int64_t width = columns.walk.run_length();
    const std::int64_t steps = columns.reduced.count;
    const bool in_columns =
        by_columns ? width >= std::min<std::int64_t>(steps, 16) : steps < 16 && width > steps;
    const Plan plan = in_columns ? columns : make_plan(false);
    const Packing packing = packing_on_cpu(operands, plan.walk, input_count);
    const std::int64_t outputs = plan.kept.count;
    const std::int64_t span =
        std::max<std::int64_t>(in_columns ? 512 : 1024 * cpu_gang, round_up(steps / 4096, 128));
    const int threads = in_columns && by_columns && width >= 1024 ? 512 : cpu_gang;
    launch(plan, packing,
           {.threads = threads,
            .lanes = 1,
            .merge_lanes = outputs >= cpu_gang && steps <= 32 * span ? 1 : cpu_gang,
            .groups = in_columns ? ceil_div(width, threads) : outputs,
            .runs = in_columns ? outputs / width : 1,
            .targets = outputs,
            .steps = steps,
            .span = span,
            .gang = cpu_gang});
  }

  void launch(const Plan& plan, const Packing& packing, const Shares& shares) const {
    const std::int64_t outputs = plan.kept.count;
    const std::int64_t parts = std::max<std::int64_t>(ceil_div(shares.steps, shares.span), 1);
    std::array<Tensor, max_fields> fields;
    for (int i = 0; i < function.field_count_ && parts > 1; ++i)
      fields[i] = Tensor::empty({parts, outputs}, function.field_dtype(call, i), call.device());
    const ReductionSizes sizes{outputs,      plan.reduced.count, packing.slots, shares.targets,
                               shares.steps, shares.span,        parts};
    const std::array<KernelArgument, 1 + max_fields> arguments{sizes, fields[0], fields[1], fields[2],
                                                               fields[3]};

    const auto launch_pass = [&](const OperandKernel& kernel, const Packing& access, std::int64_t lanes,
                                 Groups size) {
      kernel.launch(call, {.operands = operands,
                           .walk = plan.walk,
                           .packing = access,
                           .numbers = numbers,
                           .constants = {plan.kept.first, plan.kept.last, lanes, parts > 1, shares.gang},
                           .arguments = List<KernelArgument>(arguments.data(),
                                                             parts > 1 ? 1 + function.field_count_ : 1),
                           .group_size = shares.threads,
                           .size = size});
    };
    launch_pass(plan.by_columns ? function.columns_ : function.rows_, packing, shares.lanes,
                {shares.groups, parts, shares.runs});
    if (parts == 1) return;
    launch_pass(function.merge_, Packing(operands, plan.walk, 0, 1), shares.merge_lanes,
                {ceil_div(outputs, shares.threads / shares.merge_lanes)});
  }

  const Reduction& function;
  const Call& call;
  const Operands& operands;
  int input_count;
  List<Scalar> numbers;
  DimSet kept;
  DimSet reduced;
  bool by_columns;
};

const Variants<const Reduction::Work&> Reduction::variants_(
    "reduction", {{"cpu", VariantKind::cpu_kernel, [](const Work& work) { work.run_on_cpu(); }},
                  {"portable", VariantKind::portable, [](const Work& work) { work.run_portably(); }}});

void Reduction::run(Call& call, DimSet dims, List<TensorRef> inputs, List<TensorRef> outputs,
                    List<Scalar> numbers) const {
  if (outputs[0]->numel() == 0) return;
  const Shape& shape = inputs[0]->shape();
  Operands operands(call, shape);
  operands.add(inputs);
  operands.add_reduced(outputs, dims);

  const DimSet kept = all_dims(shape.size()) & ~dims;
  const bool by_columns = operands.least_step(0, kept) < operands.least_step(0, dims);
  variants_.run({call.device()},
                {*this, call, operands, static_cast<int>(inputs.size()), numbers, kept, dims, by_columns});
}

}  // namespace kernelry
