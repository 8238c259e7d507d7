#pragma once

#include <functional>

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Sees the program as the front end left it, at the stage "parse", and then after each pass.
using Observer = std::function<void(std::string_view stage, const Program& program)>;

/// Runs the target's passes. With KERNELRY_VERIFY_IR set, it verifies each stage.
void run_passes(Program& program, const Target& target, const Observer& observe = {});

}  // namespace kernelry::dialect
