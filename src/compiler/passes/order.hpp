#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Spells out what C leaves to a target, wherever it could show: operands go from left to right, a value
/// comes before the place that it is assigned to, and overlapping `inout` arguments are copied in and back.
void fix_order(Program& program);

}  // namespace kernelry::dialect
