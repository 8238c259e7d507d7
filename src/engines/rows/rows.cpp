#include <kernelry/extend/rows.hpp>

#include <algorithm>

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/reduction.hpp>
#include <kernelry/extend/variants.hpp>
#include <kernelry/extend/views.hpp>

#include "engines/operator_file.hpp"
#include "engines/rows/layout.hpp"

namespace kernelry {
namespace {

const Reduction sum_of_parts({.name = "sum_of_parts",
                              .dtypes = reals | complexes,
                              .source = R"(
  Total identity() { return Total(0); }
  Total lift(real x, index_t position) { return Total(x); }
  Total combine(Total a, Total b) { return Total(a.sum + b.sum); }
  void finish(out auto y, Total total, index_t count) { y = total.sum; })",
                              .inputs = "real x",
                              .state = "real sum",
                              .outputs = "auto y",
                              .ignores_position = true});

KernelTemplate::Description describe_rows(const RowFunction::Description& function) {
  std::vector<KernelTemplate::Constant> all{{"LANES", 64}, {"SLOTS", 2}, {"STREAMED", 0}, {"INTERLEAVE", 1},
                                            {"RAGGED", 1}, {"SURE", 1},  {"GANG", 0}};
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
              description.numbers) {}

struct RowFunction::Work {
  void run(bool for_cpu) const {
    const Shape& shape = arguments.inputs[0]->shape();
    const DimSet along = 1U << dim;
    Operands operands(call, shape);
    RowPlan plan{operands, for_cpu};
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
    if (!arguments.sums.empty()) plan.parts = count_parts(call, plan, shape);
    for (std::size_t i = 0; i < arguments.sums.size(); ++i) {
      partial_sums.at(i) = Tensor::empty({plan.parts, shape[1]}, widened(call.dtype()), call.device());
      operands.add({partial_sums[i]});
    }
    plan.element_count = operands.count();
    operands.add_reduced(arguments.row_inputs, along);
    operands.add_reduced(arguments.row_outputs, along);
    plan.walk = Walk(operands);
    plan.rows = plan.walk.nest(operands, all_dims(shape.size()) & ~along, 0);
    plan.walk.nest(operands, along, 0);
    if (arguments.sums.empty()) plan.parts = plan.rows.count;

    if (plan.rows.count > 0 && (plan.walk.run_length() > 0 || !arguments.row_outputs.empty()))
      launch(plan, choose_layout(call, plan));
    for (std::size_t i = 0; i < arguments.sums.size(); ++i)
      sum_of_parts.run(call, 1U << 0, {partial_sums[i]}, {arguments.sums[i]});
  }

  void launch(const RowPlan& plan, const RowLayout& layout) const {
    const Packing packing(plan.operands, plan.walk, plan.element_count, layout.pack);
    const bool ragged =
        packing.lead >= 0 ||
        plan.walk.run_length() % (layout.gang > 0 && layout.lanes > 1 ? layout.gang : layout.pack) != 0;
    const std::int64_t fewest_packs =
        (plan.walk.run_length() - (packing.lead < 0 ? 0 : layout.pack - 1)) / layout.pack;
    const std::int64_t sure = layout.streamed || layout.gang > 0 ? 0 : fewest_packs / layout.lanes;
    const int threads =
        std::max<int>(layout.lanes * layout.interleave, group_size(call.device(), layout.least_threads));
    std::array<std::int64_t, KernelTemplate::max_constants> constants{
        layout.lanes, layout.slots, layout.streamed, layout.interleave, ragged, sure, layout.gang};
    call.check(arguments.constants.size() + 7 <= constants.size(), "it is given too many constants");
    const auto constants_end =
        std::copy(arguments.constants.begin(), arguments.constants.end(), constants.begin() + 7);
    function.kernel_.launch(call, {.operands = plan.operands,
                                   .walk = plan.walk,
                                   .packing = packing,
                                   .numbers = arguments.numbers,
                                   .constants = {constants.begin(), constants_end},
                                   .arguments = {plan.rows.count, plan.parts},
                                   .group_size = threads,
                                   .size = Groups{ceil_div(plan.parts, threads / layout.lanes)}});
  }

  const RowFunction& function;
  Call& call;
  int dim;
  const Arguments& arguments;
};

const Variants<const RowFunction::Work&> RowFunction::variants_(
    "rows", {{"cpu", VariantKind::cpu_kernel, [](const Work& work) { work.run(true); }},
             {"portable", VariantKind::portable, [](const Work& work) { work.run(false); }}});

void RowFunction::run(Call& call, int dim, const Arguments& arguments) const {
  variants_.run({call.device()}, {*this, call, dim, arguments});
}

}  // namespace kernelry
