#pragma once

#include <cstdint>
#include <vector>

#include "platform/input_file.hpp"

namespace kernelry::platform {

struct FileRange {
  std::uint64_t offset;
  std::uint64_t size;
};

/// Where a shared library keeps its notes. Throws bad_file if the file is not a whole one.
std::vector<FileRange> note_ranges(io::InputFile& file);

}  // namespace kernelry::platform
