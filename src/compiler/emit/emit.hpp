#pragma once

#include "compiler/passes/drivers.hpp"
#include "compiler/passes/linkage.hpp"

namespace kernelry::dialect {

struct Unit {
  const Program& program;
  const Linkage& linkage;
  const Target& target;
  int subgroup_size;
};

/// HIP is the same text: its prelude tells the two apart.
std::string emit_cuda(const Unit& unit);
std::string emit_opencl(const Unit& unit);
std::string emit_glsl(const Unit& unit);

}  // namespace kernelry::dialect
