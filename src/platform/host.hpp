// The host's processors and memory, as far as this process may use them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace kernelry::platform {

int usable_processors();
std::size_t usable_memory();

/// In bytes, of level 2 or 3.
std::optional<std::size_t> cache_size(int level);

std::string processor_name(const char* otherwise);
std::string processor_vendor(const char* otherwise);

}  // namespace kernelry::platform
