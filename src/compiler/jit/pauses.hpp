// A gang pauses at a barrier, so that the others of its group can catch up. It keeps what it will need in a
// frame of its own.
#pragma once

#include "compiler/jit/lanes/code.hpp"

namespace kernelry::jit {

/// The first block ends in a jump to the second, which nothing else reaches.
struct Pause {
  IrBlock before;
  IrBlock after;
};

/// Saves and restores each value that is defined from block `first` on and is needed across a pause. The two
/// blocks of each pause may then be parted. The frame's first `used` bytes are taken; it gives the new count.
std::size_t keep_across_pauses(Code& code, IrBlock first, std::span<const Pause> pauses, Ir frame,
                               std::size_t used);

}  // namespace kernelry::jit
