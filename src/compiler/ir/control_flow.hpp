// Questions about the ways through statements.
#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Whether every way through it ends in a jump, as far as that shows with no look into loops.
bool always_jumps(const Statement& statement);
bool always_jumps(const Block& block);

/// Whether a thread may jump past its end.
bool may_skip_end(const Statement& statement);
bool may_skip_end(const Block& block);

/// With the bodies of the helpers that it calls.
int inlined_depth(const Block& block);

/// What the entry and the epilogue reach, each after those that it calls.
std::vector<const Function*> reachable_functions(const Program& program);

}  // namespace kernelry::dialect
