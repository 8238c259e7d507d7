// Runs the IR on the CPU: a workgroup's threads in lockstep, each operation a vector loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "compiler/dialect.hpp"
#include "compiler/ir/faults.hpp"

namespace kernelry::dialect {

struct Bytecode;

/// A portable kernel. Any number of threads may run it at once.
class InterpretedKernel {
public:
  /// The target's language is portable, and its subgroup size any power of two.
  InterpretedKernel(const KernelSource& source, const Specialization& specialization);

  const Signature& signature() const { return signature_; }

  /// Runs groups [first, last) of the grid, counted with x fastest, on this thread. The block and the
  /// order of the buffers are as core/signature.hpp says. A fault throws, and names its line.
  void run(std::span<const std::byte> block, std::span<const Bounds> buffers, Dim3 groups, std::int64_t first,
           std::int64_t last) const;
  /// Runs the whole grid so, and throws for a race or a read of unwritten shared memory too.
  void debug(std::span<const std::byte> block, std::span<const Bounds> buffers, Dim3 groups) const;

private:
  Signature signature_;
  std::shared_ptr<const Bytecode> code_;
};

}  // namespace kernelry::dialect
