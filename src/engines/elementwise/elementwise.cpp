#include <kernelry/extend/elementwise.hpp>

#include <bit>
#include <numeric>

#include <kernelry/extend/variants.hpp>

#include "engines/cpu_plans.hpp"
#include "engines/elementwise/function.hpp"

namespace kernelry {
namespace {

const Tunable group_threads("elementwise threads", {256, 128, 512});

KernelTemplate::Description describe(const Elementwise::Description& function) {
  KernelTemplate::Description description = describe_function(function, "");
  description.file = "kernelry/elementwise.kr";
  description.constants = {{"BY_RUNS", 0}, {"RUNS", 1}};
  return description;
}

struct ElementwiseWork {
  const OperandKernel& kernel;
  const Call& call;
  const Operands& operands;
  const Walk& walk;
  std::int64_t count;
  List<Scalar> numbers;
};

void launch_elements(const ElementwiseWork& work) {
  const auto& [kernel, call, operands, walk, count, numbers] = work;
  // Several still operands would outweigh the others, unless a thread read them once for several runs.
  const unsigned still = Packing::still(walk, operands.count());
  const std::int64_t run_count = walk.rank() == 1 ? 1 : count / walk.run_length();
  const int runs =
      std::popcount(still) > 1 && count >= 1 << 18 && run_count % 4 == 0 && walk.run_length() % 4 == 0 ? 4
                                                                                                       : 1;
  const int pack = Packing::widest(operands, walk, operands.count(), runs > 1 ? still : 0);
  Packing packing(operands, walk, operands.count(),
                  runs > 1 ? static_cast<int>(std::gcd(pack, walk.run_length())) : pack,
                  runs > 1 ? Packing::Starts::aligned : Packing::Starts::anywhere);
  packing.set_still(runs > 1 ? still : 0);
  const std::int64_t pieces = (runs > 1 ? run_count / runs : run_count) * packing.slots;
  kernel.launch(call, {.operands = operands,
                       .walk = walk,
                       .packing = packing,
                       .numbers = numbers,
                       .constants = {false, runs},
                       .arguments = {packing.slots, pieces},
                       .group_size = group_size(call.device(), group_threads.pick(call.device(), call.dtype(),
                                                                                  {count, operands.count()})),
                       .size = Items{pieces}});
}

/// A CPU's threads are the lanes of its vectors, so each takes one element. Where runs are long, a group
/// stays within one, and its lanes' addresses then follow each other.
void launch_on_cpu(const ElementwiseWork& work) {
  constexpr int threads = 64;
  const auto& [kernel, call, operands, walk, count, numbers] = work;
  const Packing packing = packing_on_cpu(operands, walk, operands.count());
  const std::int64_t length = walk.run_length();
  const bool by_runs = walk.rank() > 1 && length >= threads / 2;
  kernel.launch(call, {.operands = operands,
                       .walk = walk,
                       .packing = packing,
                       .numbers = numbers,
                       .constants = {by_runs},
                       .arguments = {length, count},
                       .group_size = threads,
                       .size = by_runs ? Items{length, count / length} : Items{count}});
}

const Variants<const ElementwiseWork&> elementwise_variants(
    "elementwise",
    {{"cpu", VariantKind::cpu_kernel, launch_on_cpu}, {"portable", VariantKind::portable, launch_elements}});

}  // namespace

Elementwise::Elementwise(const Description& description)
    : kernel_(describe(description),
              {{"INPUTS", description.inputs}, {"OUTPUTS", description.outputs, "out"}},
              description.numbers) {}

void Elementwise::run(Call& call, List<TensorRef> inputs, List<TensorRef> outputs,
                      List<Scalar> numbers) const {
  const Shape& shape = outputs[0]->shape();
  Operands operands(call, shape);
  operands.add(inputs);
  operands.add(outputs);
  Walk walk(operands);
  const std::int64_t count =
      walk.nest(operands, all_dims(shape.size()), static_cast<int>(inputs.size())).count;
  if (count == 0) return;
  elementwise_variants.run({call.device()}, {kernel_, call, operands, walk, count, numbers});
}

}  // namespace kernelry
