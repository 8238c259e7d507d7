#pragma once

#include <kernelry/extend/cpu/simd.hpp>

namespace kernelry::platform {

/// The widest that the processor has, and whose registers the system keeps for each thread.
VectorLevel usable_vectors();

}  // namespace kernelry::platform
