#pragma once

#include <string>

#include "compiler/ir/tree.hpp"

namespace kernelry::dialect {

/// The IR that the entry point reaches, for people to read. A number tells apart objects of one name.
std::string to_text(const Program& program);

}  // namespace kernelry::dialect
