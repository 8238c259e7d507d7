#pragma once

#include <string>

#include <kernelry/source.hpp>

namespace kernelry::opencl {

/// The source as one text, with its defines ahead of it and its headers in place. OpenCL's own way to pass
/// headers needs a separate link step, whose binaries some drivers cannot load again.
std::string flatten(const KernelSource& source);

}  // namespace kernelry::opencl
