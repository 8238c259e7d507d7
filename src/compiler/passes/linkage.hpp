// What a program's entry point reaches, and so how it is called.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

struct Linkage {
  /// Each after those that it calls.
  std::vector<const Function*> functions;
  std::vector<const Memory*> shared;
  /// Shared floats that a compare-and-swap works on, which GLSL allows only for integers.
  std::set<const Memory*> held_as_bits;
  /// Shared arrays that a tile moves 16 bytes at a time.
  std::set<const Memory*> held_as_packs;
  bool has_barrier = false;
  /// Long tables, which a compiler would build anew in each thread: a scalar to every 8 bytes.
  std::string constants;
  /// The constants and variables whose items are read from there, and the scalar at which each starts.
  std::map<const Expr*, std::size_t> tables;

  Signature signature;
  /// With their places in the block, in the order of a launch's arguments.
  std::vector<std::pair<const Memory*, std::uint32_t>> buffers;
  /// The entry's value parameters and the launch values, with the place of each of their scalars.
  std::vector<std::pair<const Variable*, std::vector<std::uint32_t>>> values;
};

/// A program with no entry is a native kernel's parameters.
Linkage link(const Program& program, const KernelSource& source, const Target& target);

/// The bytes of a buffer that one access moves.
std::uint32_t access_size(const Expr& element);

/// The bytes that a shared array adds to the signature's shared memory.
std::uint32_t shared_size(const Memory& shared);

}  // namespace kernelry::dialect
