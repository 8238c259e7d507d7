// A failing kernel can leave only a number behind. These turn a kernel's name into one, and back.
#pragma once

#include <cstdint>
#include <string>

namespace kernelry {

std::uint32_t tag_of(const std::string& name);
std::string tagged_name(std::uint32_t tag);

}  // namespace kernelry
