#pragma once

#include <map>
#include <string>
#include <vector>

#include <kernelry/operator.hpp>

namespace kernelry::cli {

std::map<std::string, std::vector<const OperatorInfo*>> families();

/// The generated part of docs/operators.md.
void print_reference();

}  // namespace kernelry::cli
