#pragma once

#include <string_view>

#include <kernelry/device.hpp>
#include <kernelry/error.hpp>

namespace kernelry {

/// Call it before running on the CPU what the device cannot do. It counts the fallback and logs it, once for
/// each operation, device and reason. In strict mode it throws `code` instead.
void note_fallback(std::string_view operation, Device device, ErrorCode code, std::string_view reason);

}  // namespace kernelry
