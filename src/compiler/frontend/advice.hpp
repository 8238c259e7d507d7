#pragma once

#include <string>
#include <string_view>

namespace kernelry::dialect {

/// For a name from CUDA, OpenCL or GLSL: a colon, and what the dialect has for it. Else empty.
std::string advice_for(std::string_view name);

}  // namespace kernelry::dialect
