#pragma once

#include "core/backend.hpp"

namespace kernelry::cpu {

backend::Discovery discover();

/// memcpy, over the threads if it is large.
void copy_bytes(void* to, const void* from, std::size_t size);

}  // namespace kernelry::cpu
