// A kernel on the CPU: machine code, or the interpreter's bytecode.
#pragma once

#include <kernelry/extend/cpu/parallel.hpp>

#include "compiler/dialect.hpp"
#include "compiler/ir/faults.hpp"
#include "compiler/jit/processor.hpp"
#include "core/backend.hpp"

namespace kernelry::cpu {

class HostKernel : public backend::Kernel {
public:
  using Buffers = std::span<const dialect::Bounds>;

  virtual void run(std::span<const std::byte> block, Buffers buffers, Dim3 groups) const = 0;

protected:
  static void run_on_pool(const auto& code, std::int64_t grain, std::span<const std::byte> block,
                          Buffers buffers, Dim3 groups) {
    const auto run = [&](std::int64_t first, std::int64_t last) {
      code.run(block, buffers, groups, first, last);
    };
    parallel_for(groups.product(), grain, std::cref(run));
  }
};

/// It is interpreted if it is too large to compile, or if the process may not make memory executable.
std::unique_ptr<HostKernel> compiled_kernel(const KernelSource& source,
                                            const dialect::Specialization& specialization,
                                            const DeviceProperties& properties,
                                            const jit::Processor& processor);
std::unique_ptr<HostKernel> loaded_kernel(const Signature& signature, std::string_view binary);
/// It is quick to make. One that debugs runs on the caller's thread, and finds races.
std::unique_ptr<HostKernel> interpreted_kernel(const KernelSource& source,
                                               const dialect::Specialization& specialization,
                                               const DeviceProperties& properties, bool debugs);

}  // namespace kernelry::cpu
