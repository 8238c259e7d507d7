#pragma once

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// Checks the rules that tree.hpp states, in all that the entry point reaches. A broken one is the compiler's
/// fault, not the source's, so it throws std::logic_error. The message names the stage.
void verify(const Program& program, std::string_view stage);

}  // namespace kernelry::dialect
