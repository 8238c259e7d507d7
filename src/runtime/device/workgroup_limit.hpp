#pragma once

#include <kernelry/device.hpp>

namespace kernelry {

/// The threads that a workgroup of any built-in kernel may have. An OpenCL driver may allow a kernel that
/// takes many registers fewer than the device's limit, and says so only once it is compiled.
int workgroup_limit(Device device);

}  // namespace kernelry
