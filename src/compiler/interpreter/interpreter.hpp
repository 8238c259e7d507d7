// Runs the IR on the CPU: a workgroup's threads in lockstep, each operation a vector loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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
  InterpretedKernel(const KernelSource& source, Specialization specialization);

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

/// A helper function of a portable source, applied to many elements at once: the CPU implementation of an
/// elementwise expression. Its parameters are scalars or complex values, and so is its result. Any number
/// of threads may call it at once.
class HostFunction {
public:
  /// Elements `stride` apart, which may be 0 or negative. They convert as a buffer's do, then as C's do.
  struct Operand {
    void* data;
    DType dtype;
    std::int64_t stride;
  };

  /// `source.entry_point` names the function.
  HostFunction(const KernelSource& source, DType dtype);

  /// Moves the operands' data on to another run of elements and gives its length, or 0 after the last.
  using NextRun = std::function<std::int64_t()>;

  /// The operands are the function's parameters in order, then its result unless that is void. `out` and
  /// `inout` parameters are written. An output may be exactly an input. `total` counts the elements of all
  /// the runs on all the threads, and tells whether the outputs can stay in the cache.
  void operator()(std::span<const Operand> operands, std::int64_t count, const NextRun& next = {},
                  std::int64_t total = 0) const;

private:
  class Forms;
  std::shared_ptr<Forms> forms_;
};

}  // namespace kernelry::dialect
