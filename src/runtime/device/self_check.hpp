#pragma once

#include <kernelry/device.hpp>

namespace kernelry {

/// Runs a small kernel that uses each primitive of the dialect. Throws launch_failed if its results are
/// wrong.
void run_self_check(Device device);

}  // namespace kernelry
