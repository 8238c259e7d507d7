#pragma once

#include <memory>

#include "compiler/dialect.hpp"
#include "compiler/passes/pipeline.hpp"

namespace kernelry::dialect {

/// What a check starts from: the source's kernel, only its signature, a native kernel's parameters, or
/// nothing.
enum class Entry { kernel, signature, parameters, none };

/// The IR after the target's passes. The source must outlive the program.
std::unique_ptr<Program> check(const KernelSource& source, const Specialization& specialization, Entry entry,
                               const Observer& observe = {});

/// The width of the subgroups that a kernel sees: 1, unless they can all be full.
int subgroup_size(const KernelSource& source, const Target& target);

}  // namespace kernelry::dialect
