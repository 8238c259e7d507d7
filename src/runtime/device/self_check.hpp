#pragma once

#include <kernelry/device.hpp>

namespace kernelry {

/// Runs a small kernel that uses each primitive of the dialect. Throws launch_failed if its results are
/// wrong.
void run_self_check(Device device);

/// For a device whose tile kernels take a thread's elements of a cooperative matrix to lie as in PTX. Throws
/// backend_not_supported if they do not.
void check_fragment_layout(Device device);

}  // namespace kernelry
