// Compiles a portable kernel to the CPU's machine code, in which threads are the lanes of vectors.
#pragma once

#include <optional>

#include "compiler/dialect.hpp"
#include "compiler/jit/processor.hpp"

namespace kernelry::jit {

struct Compiled {
  Signature signature;
  /// A Plan and then an object file. Empty if the kernel is too large to compile in
  /// good time, and is left to the interpreter.
  std::string code;
};

/// The target's language is portable, and its subgroup size is 8 at most.
Compiled compile(const KernelSource& source, const dialect::Specialization& specialization,
                 const Processor& processor);

}  // namespace kernelry::jit
