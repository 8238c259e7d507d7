#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace kernelry::detail {

/// The lines that the records of a kernel's `print` stand for. It stops at a record that is damaged.
std::string printed_lines(std::span<const std::uint32_t> records);

}  // namespace kernelry::detail
