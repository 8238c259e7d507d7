#include "compiler/interpreter/interpreter.hpp"

#include "compiler/frontend/frontend.hpp"
#include "compiler/interpreter/machine.hpp"

namespace kernelry::dialect {
namespace {

Dim3 group_at(std::int64_t number, Dim3 groups) {
  return {number % groups.x, number / groups.x % groups.y, number / groups.x / groups.y};
}

}  // namespace

InterpretedKernel::InterpretedKernel(const KernelSource& source, const Specialization& specialization) {
  const auto program = check(source, specialization, Entry::kernel);
  const Linkage linkage = link(*program, source, specialization.target);
  signature_ = linkage.signature;
  code_ = lower_kernel(*program, linkage, subgroup_size(source, specialization.target));
}

void InterpretedKernel::run(std::span<const std::byte> block, std::span<const Bounds> buffers, Dim3 groups,
                            std::int64_t first, std::int64_t last) const {
  const auto machine = Machine::acquire(*code_);
  machine->set_arguments(block, buffers);
  for (std::int64_t group = first; group < last; ++group) {
    machine->set_group(group_at(group, groups));
    machine->run();
  }
}

void InterpretedKernel::debug(std::span<const std::byte> block, std::span<const Bounds> buffers,
                              Dim3 groups) const {
  Debugger debugger(*code_, buffers);
  const auto machine = Machine::acquire(*code_);
  machine->set_arguments(block, buffers, &debugger);
  for (std::int64_t group = 0; group < groups.product(); ++group) {
    debugger.start_group();
    machine->set_group(group_at(group, groups));
    machine->run();
  }
}

}  // namespace kernelry::dialect
