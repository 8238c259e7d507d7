#pragma once

#include "core/backend.hpp"

namespace kernelry::cpu {

backend::Discovery discover();

/// memcpy, over the threads if it is large.
void copy_bytes(void* to, const void* from, std::size_t size);

/// The machine's, or less in a container.
std::size_t usable_memory();

}  // namespace kernelry::cpu
