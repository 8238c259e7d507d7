// Which drivers a target's code may meet, and so whose faults it must avoid.
#pragma once

#include "core/signature.hpp"

namespace kernelry::dialect {

/// Only that driver limits loops.
inline bool is_lavapipe(const Target& target) { return target.loop_limit > 0; }
inline bool may_be_nvvm(const Target& target) {
  return target.is_nvidia || target.language == Language::cuda;
}
/// The prelude finds out for sure.
inline bool may_be_pocl(const Target& target) {
  return target.language == Language::opencl && !target.is_nvidia;
}

}  // namespace kernelry::dialect
