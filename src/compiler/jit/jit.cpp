#include "compiler/jit/jit.hpp"

#include "compiler/frontend/frontend.hpp"
#include "compiler/jit/generator.hpp"

namespace kernelry::jit {
namespace {

struct Draft {
  std::unique_ptr<Code> code;
  Plan plan;
  Costs costs;
};

void forget_slots(Facts& facts) {
  facts.carried.clear();
  for (auto& [node, inner] : facts.inner) forget_slots(inner);
}

Draft draft(const dialect::Program& program, const dialect::Linkage& linkage, const Processor& processor,
            unsigned width, int subgroup_size) {
  for (Findings findings;;) {
    auto code = std::make_unique<Code>();
    const std::size_t in_memory = findings.in_memory.size();
    Generator generator(*code, processor, width, findings);
    if (const auto plan = generator.generate(program, linkage, subgroup_size))
      return {std::move(code), *plan, generator.costs};
    // A variable that moves to memory gives up its slots, and the others get new numbers.
    if (findings.in_memory.size() != in_memory) forget_slots(findings.entry);
  }
}

/// Several vectors for each value share the cost of tests and addresses, and hide each other's latency. That
/// pays while they fit the registers, the code stays short, and a gang stays within a row of its group.
unsigned best_width(const Draft& narrow, const Processor& processor, Dim3 group) {
  constexpr std::size_t most_instructions = 3000;
  const Costs& costs = narrow.costs;
  // Loops that mostly follow indices from memory gain nothing from vectors.
  if (2 * costs.scattered_in_loops > costs.in_loops && !costs.shuffles && narrow.plan.frames == 1) return 1;
  unsigned width = narrow.plan.width;
  // A group that is one gang keeps its place in memory, and its barriers cost nothing. That is worth some
  // spills.
  if (group.x == max_width && group.product() == max_width && narrow.plan.frames > 1 &&
      narrow.code->size() <= most_instructions)
    return max_width;
  for (unsigned wider = 2 * width; wider <= max_width && group.x % wider == 0; wider *= 2) {
    const unsigned vectors = wider / processor.lanes;
    if (costs.carried_vectors * vectors > processor.registers * 3 / 4 ||
        narrow.code->size() * vectors > most_instructions)
      break;
    width = wider;
  }
  return width;
}

}  // namespace

Compiled compile(const KernelSource& source, const dialect::Specialization& specialization,
                 const Processor& processor) {
  const auto program = check(source, specialization, dialect::Entry::kernel);
  const dialect::Linkage linkage = link(*program, source, specialization.target);
  const int subgroup_size = dialect::subgroup_size(source, specialization.target);
  const auto threads = static_cast<unsigned>(source.workgroup_size.product());
  // Never two lanes: LLVM 19 may forward a stored vector of 64 bits whole to a load of its first half.
  const unsigned enough = threads == 2 ? 4 : std::bit_ceil(threads);
  const unsigned least =
      std::min(enough, std::max<unsigned>(processor.lanes, specialization.target.subgroup_size));
  try {
    Draft best = draft(*program, linkage, processor, least, subgroup_size);
    if (const unsigned width = best_width(best, processor, source.workgroup_size); width != least)
      best = draft(*program, linkage, processor, width, subgroup_size);
    const std::string plan(reinterpret_cast<const char*>(&best.plan), sizeof(Plan));
    return {linkage.signature, plan + compile(*best.code, processor)};
  } catch (const TooLarge&) {
    return {linkage.signature};
  }
}

}  // namespace kernelry::jit
