// The processors that code is compiled for, and the compiler itself.
#pragma once

#include <string>

#include <kernelry/extend/cpu/simd.hpp>

namespace kernelry::jit {

/// Without the JIT, only Processor is defined, and the interpreter runs every kernel.
#ifdef KERNELRY_NO_JIT
inline constexpr bool is_built = false;
#else
inline constexpr bool is_built = true;
#endif

class Code;

/// An instruction set, as data.
struct Processor {
  /// As LLVM spells them.
  const char* features;
  /// The 32-bit lanes of one vector register, and the number of those registers.
  unsigned lanes;
  unsigned registers;
  /// Of each lane of a mask.
  unsigned mask_bits;
  bool gathers;
  bool converts_f16;
  /// Whether its vectors are the wider forms of SSE's registers.
  bool has_upper_halves;
  /// The bytes of the narrowest lanes that a store can leave out.
  unsigned least_masked_size = -1;

  static const Processor& of(VectorLevel level);
};

/// Names all that decides what code compiles to, beside the dialect's own compiler.
std::string identity(const Processor& processor);

/// Optimizes the code, and gives it as an object file.
std::string compile(Code& code, const Processor& processor);

}  // namespace kernelry::jit
