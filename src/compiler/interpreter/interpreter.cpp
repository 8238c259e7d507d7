#include "compiler/interpreter/interpreter.hpp"

#include "compiler/frontend/frontend.hpp"
#include "compiler/interpreter/machine.hpp"

namespace kernelry::dialect {

HostKernel::HostKernel(const KernelSource& source, const Specialization& specialization) {
  const auto program = check(source, specialization, Entry::kernel);
  const Linkage linkage = link(*program, source, specialization.target);
  signature_ = linkage.signature;
  code_ = lower_kernel(*program, linkage, subgroup_size(source, specialization.target));
}

void HostKernel::run(std::span<const std::byte> block, std::span<const Bounds> buffers, Dim3 groups,
                     std::int64_t first, std::int64_t last) const {
  const auto machine = Machine::acquire(*code_);
  machine->set_arguments(block, buffers);
  for (std::int64_t group = first; group < last; ++group) {
    machine->set_group({group % groups.x, group / groups.x % groups.y, group / groups.x / groups.y});
    machine->run();
  }
}

}  // namespace kernelry::dialect
