#pragma once

#include <kernelry/extend/elementwise.hpp>

namespace kernelry {

/// Of a kernel that includes apply.kr, and calls `apply(ARGUMENTS)` where `e` has the operands' elements.
/// `number_name` is how it knows a number.
KernelTemplate::Description describe_function(const Elementwise::Description& function,
                                              std::string (*number_name)(const std::string&));

}  // namespace kernelry
