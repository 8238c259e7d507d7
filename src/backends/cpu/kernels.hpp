// A kernel on the CPU: machine code, or the interpreter's bytecode.
#pragma once

#include "compiler/dialect.hpp"
#include "compiler/ir/faults.hpp"
#include "compiler/jit/processor.hpp"
#include "core/backend.hpp"

namespace kernelry::cpu {

class HostKernel : public backend::Kernel {
public:
  virtual void run(std::span<const std::byte> block, std::span<const dialect::Bounds> buffers,
                   Dim3 groups) const = 0;
};

/// It is interpreted if it is too large to compile, or if the process may not make memory executable.
std::unique_ptr<HostKernel> compiled_kernel(const KernelSource& source,
                                            const dialect::Specialization& specialization,
                                            const DeviceProperties& properties,
                                            const jit::Processor& processor);
std::unique_ptr<HostKernel> loaded_kernel(const Signature& signature, std::string_view binary);
/// It is quick to make, runs on the caller's thread, and finds races.
std::unique_ptr<HostKernel> debugged_kernel(const KernelSource& source,
                                            const dialect::Specialization& specialization,
                                            const DeviceProperties& properties);

}  // namespace kernelry::cpu
