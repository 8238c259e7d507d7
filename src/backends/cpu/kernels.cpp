#include "backends/cpu/kernels.hpp"

#include <kernelry/extend/arithmetic.hpp>

#include "backends/lowering.hpp"
#include "compiler/interpreter/interpreter.hpp"

namespace kernelry::cpu {
namespace {

constexpr std::int64_t interpreted_grain = 2048;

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

std::unique_ptr<HostKernel> interpreted_kernel(const KernelSource& source,
                                               const dialect::Specialization& specialization,
                                               const DeviceProperties& properties, bool debugs) {
  auto kernel = std::make_unique<BytecodeKernel>(source, specialization, debugs);
  backend::check_requirements(kernel->signature, properties);
  return kernel;
}

}  // namespace kernelry::cpu
