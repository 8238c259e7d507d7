// The host's processors and memory, as far as this process may use them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kernelry::platform {

int usable_processors();
std::size_t usable_memory();

/// In bytes, of level 2 or 3.
std::optional<std::size_t> cache_size(int level);

/// The value of a key of /proc/cpuinfo, such as "model name".
std::string processor_fact(std::string_view key, const char* otherwise);

}  // namespace kernelry::platform
