#pragma once

#include <string>
#include <vector>

namespace kernelry::cli {

/// Runs `kernelry` with the arguments after its name, and returns its exit status. It throws nothing.
int run_command(std::vector<std::string> arguments);

}  // namespace kernelry::cli
