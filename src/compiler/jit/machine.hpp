#pragma once

#include <llvm-c/TargetMachine.h>

#include "compiler/jit/lanes/code.hpp"
#include "compiler/jit/processor.hpp"

namespace kernelry::jit {

using Machine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

/// LLVM's description of the processor, on this system. The first call starts LLVM.
Machine machine_for(const Processor& processor);

}  // namespace kernelry::jit
