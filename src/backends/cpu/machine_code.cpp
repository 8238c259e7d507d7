#include "backends/cpu/kernels.hpp"
#include "backends/lowering.hpp"
#include "compiler/jit/host/executable.hpp"
#include "compiler/jit/jit.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry::cpu {
namespace {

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
  return interpreted_kernel(source, specialization, properties, false);
}

std::unique_ptr<HostKernel> loaded_kernel(const Signature& signature, std::string_view binary) {
  return std::make_unique<MachineCodeKernel>(signature, binary);
}

}  // namespace kernelry::cpu
