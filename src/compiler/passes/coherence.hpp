#pragma once

#include <set>

#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {

/// The buffers through which a group's threads may pass data: one is written, a `barrier()` follows, and then
/// it is used again, or another of its dtype is, which a launch may give the same tensor.
std::set<const Memory*> buffers_shared_across_barriers(const Linkage& linkage);

}  // namespace kernelry::dialect
