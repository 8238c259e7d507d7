#pragma once

#include <kernelry/device.hpp>

#include "core/settings.hpp"

namespace kernelry {

/// Whether an operator runs its C++ form there. KERNELRY_NO_CPU_FORMS gives the CPU the portable kernels too,
/// so that the executor checks their bounds.
inline bool takes_cpu_form(Device device) {
  static const bool prefers_kernels = environment_flag("KERNELRY_NO_CPU_FORMS");
  return device.is_cpu() && !prefers_kernels;
}

}  // namespace kernelry
