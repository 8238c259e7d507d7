#pragma once

#include <kernelry/extend/elementwise.hpp>

namespace kernelry {

/// Of a kernel that includes apply.kr, and calls `apply(ARGUMENTS)` where `e` has the operands' elements.
/// A number is `NAME_number`, after that prefix.
KernelTemplate::Description describe_function(const Elementwise::Description& function,
                                              std::string_view number_prefix);

}  // namespace kernelry
