#pragma once

#include "backends/opencl/api.hpp"

namespace kernelry::opencl {

/// The command queue runs in order.
std::unique_ptr<backend::Queue> make_queue(const Context& context, Owned<cl_command_queue> queue);

}  // namespace kernelry::opencl
