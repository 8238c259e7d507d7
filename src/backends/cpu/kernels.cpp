#include "backends/cpu/kernels.hpp"

#include <kernelry/extend/arithmetic.hpp>
#include <kernelry/extend/cpu/parallel.hpp>

#include "backends/lowering.hpp"
#include "compiler/interpreter/interpreter.hpp"
#include "compiler/jit/host/executable.hpp"
#include "compiler/jit/jit.hpp"
#include "core/settings.hpp"

namespace kernelry::cpu {
namespace {

using Buffers = std::span<const dialect::Bounds>;

constexpr std::int64_t interpreted_grain = 2048;

void run_on_pool(const auto& code, std::int64_t grain, std::span<const std::byte> block, Buffers buffers,
                 Dim3 groups) {
  const auto run = [&](std::int64_t first, std::int64_t last) {
    code.run(block, buffers, groups, first, last);
  };
  parallel_for(groups.product(), grain, std::cref(run));
}

class MachineCodeKernel final : public HostKernel {
public:
  MachineCodeKernel(const Signature& its_signature, std::string_view binary)
      : binary_(binary), code_(its_signature, binary) {
    signature = its_signature;
    portable = true;
  }

  std::string binary() const override { return binary_; }
  void run(std::span<const std::byte> block, Buffers buffers, Dim3 groups) const override {
    run_on_pool(code_, code_.groups_in_grain(), block, buffers, groups);
  }

private:
  std::string binary_;
  jit::Executable code_;
};

class BytecodeKernel final : public HostKernel {
public:
  BytecodeKernel(const KernelSource& source, const dialect::Specialization& specialization, bool debugs)
      : code_(source, specialization), debugs_(debugs) {
    signature = code_.signature();
    portable = true;
  }

  std::string binary() const override { return {}; }
  void run(std::span<const std::byte> block, Buffers buffers, Dim3 groups) const override {
    if (debugs_) return code_.debug(block, buffers, groups);
    run_on_pool(code_, ceil_div(interpreted_grain, signature.workgroup_size.x), block, buffers, groups);
  }

private:
  dialect::InterpretedKernel code_;
  bool debugs_;
};

}  // namespace

std::unique_ptr<HostKernel> compiled_kernel(const KernelSource& source,
                                            const dialect::Specialization& specialization,
                                            const DeviceProperties& properties,
                                            const jit::Processor& processor) {
  const jit::Compiled compiled = jit::compile(source, specialization, processor);
  backend::check_requirements(compiled.signature, properties);
  std::string why = "it is too large to compile";
  try {
    if (!compiled.code.empty()) return loaded_kernel(compiled.signature, compiled.code);
  } catch (const Error& error) {
    why = error.what();
  }
  log_message(formatted("the CPU interprets {}: {}", compiled.signature.name, why));
  return std::make_unique<BytecodeKernel>(source, specialization, false);
}

std::unique_ptr<HostKernel> loaded_kernel(const Signature& signature, std::string_view binary) {
  return std::make_unique<MachineCodeKernel>(signature, binary);
}

std::unique_ptr<HostKernel> debugged_kernel(const KernelSource& source,
                                            const dialect::Specialization& specialization,
                                            const DeviceProperties& properties) {
  auto kernel = std::make_unique<BytecodeKernel>(source, specialization, true);
  backend::check_requirements(kernel->signature, properties);
  return kernel;
}

}  // namespace kernelry::cpu
