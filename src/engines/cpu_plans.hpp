// What the engines' plans for the CPU share. Its threads are the lanes of its vectors, so each takes one
// element.
#pragma once

#include <kernelry/extend/hardware.hpp>
#include <kernelry/extend/walk.hpp>

namespace kernelry {

inline Packing packing_on_cpu(const Operands& operands, const Walk& walk, int count) {
  Packing packing(operands, walk, count, 1);
  for (int k = 0; k < count; ++k) {
    if (packing.access_of(k) == Packing::strided && walk.run_stride(k) == 0)
      packing.set_access(k, Packing::repeated);
  }
  return packing;
}

}  // namespace kernelry
