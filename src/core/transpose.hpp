#pragma once

#include <cstdint>

namespace kernelry {

/// to[c * to_pitch + r] = from[r * from_pitch + c], bit for bit, for items of four bytes that do not overlap.
void transpose_words(void* to, std::int64_t to_pitch, const void* from, std::int64_t from_pitch,
                     std::int64_t rows, std::int64_t columns);

}  // namespace kernelry
