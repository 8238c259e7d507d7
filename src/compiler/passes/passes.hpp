// A pass rewrites a program's IR in place. Each has a file of its own, and pipeline.cpp lists them in order.
#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Drops the side of a branch that its constant test rules out, and whatever follows a jump.
void drop_dead_code(Program& program);

/// Replaces each call of a lambda, or of a helper that takes one, with the callee's statements. A captured
/// variable and an `inout` argument then are the caller's own, on targets that have no references too.
void inline_lambdas(Program& program);

/// Turns each `leave` into a flag that skips the rest of its block, since GLSL has no `goto`.
void lower_labels(Program& program);

/// Spells out what C leaves to a target, wherever it could show: operands go from left to right, a value
/// comes before the place that it is assigned to, and overlapping `inout` arguments are copied in and back.
void fix_order(Program& program);

/// PoCL gives all threads the first one's way at each branch between two barriers, if one of those branches
/// decides which barrier comes next. So such a branch, which is the same for all, gets barriers of its own.
void fence_pocl_branches(Program& program);

/// Lavapipe goes on computing for a thread that has left a loop, and overwrites what its last pass made,
/// unless the loop has a second way out.
void add_lavapipe_exits(Program& program);

}  // namespace kernelry::dialect
