// A pass rewrites a program's IR in place. Each has a file of its own.
#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Replaces each call of a lambda, or of a helper that takes one, with the callee's statements. A captured
/// variable and an `inout` argument then are the caller's own, on targets that have no references too.
void inline_lambdas(Program& program);

/// Spells out what C leaves to a target, wherever it could show: operands go from left to right, a value
/// comes before the place that it is assigned to, and overlapping `inout` arguments are copied in and back.
void fix_order(Program& program);

}  // namespace kernelry::dialect
