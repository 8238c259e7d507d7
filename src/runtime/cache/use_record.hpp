#pragma once

#include "runtime/cache/program_cache.hpp"

namespace kernelry {

/// Adds the program to the file that KERNELRY_RECORD names, if it names one, for warm_cache. Throws bad_file.
void record_use(const detail::DeviceState& device, const ProgramRequest& request);

}  // namespace kernelry
