#pragma once

#include "core/backend.hpp"

namespace kernelry::opencl {

backend::Discovery discover();

}  // namespace kernelry::opencl
