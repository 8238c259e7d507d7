#pragma once

#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {

struct Unit {
  const Program& program;
  const Linkage& linkage;
  const Target& target;
  int subgroup_size;
};

/// Only that driver limits loops.
inline bool is_lavapipe(const Target& target) { return target.loop_limit > 0; }
inline bool may_be_nvvm(const Target& target) {
  return target.is_nvidia || target.language == Language::cuda;
}
/// The prelude finds out for sure.
inline bool may_be_pocl(const Target& target) {
  return target.language == Language::opencl && !target.is_nvidia;
}

/// HIP is the same text: its prelude tells the two apart.
std::string emit_cuda(const Unit& unit);
std::string emit_opencl(const Unit& unit);
std::string emit_glsl(const Unit& unit);

}  // namespace kernelry::dialect
