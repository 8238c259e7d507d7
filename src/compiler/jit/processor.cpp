#include "compiler/jit/processor.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "compiler/jit/machine.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"

namespace kernelry::jit {
namespace {

using Message = Owned<char*, LLVMDisposeMessage>;

#if defined(_WIN32)
// Windows's calling convention and stack probes, in the kind of object file that LLVM loads best.
constexpr const char* triple = "x86_64-pc-windows-elf";
constexpr const char* baseline = "x86-64";
#elif defined(__x86_64__)
constexpr const char* triple = "x86_64-unknown-linux-gnu";
constexpr const char* baseline = "x86-64";
#else
constexpr const char* triple = "aarch64-unknown-linux-gnu";
constexpr const char* baseline = "generic";
#endif

// The generator has inlined, unrolled and vectorized, and writes no variable to memory that need not be
// there. So a few quick passes do all that is left.
constexpr const char* passes =
    "function(mem2reg,instsimplify,simplifycfg,early-cse,loop-mssa(licm),early-cse,adce)";

/// The processor that code is scheduled for. It adds no instruction to the set.
const std::string& tuning() {
  static const std::string name = Message(LLVMGetHostCPUName()).get();
  return name;
}

/// Runs a function of LLVM's that gives a message, and true if it failed.
void check(const auto& step) {
  char* text = nullptr;
  const bool failed = step(&text) != 0;
  const Message message(text);
  if (failed) fail(ErrorCode::compile_failed, "LLVM refuses the kernel: {}", message.get());
}

}  // namespace

Machine machine_for(const Processor& processor) {
  static LLVMTargetRef target = [] {
#if defined(__x86_64__) || defined(_M_X64)
    LLVMInitializeX86TargetInfo(), LLVMInitializeX86Target(), LLVMInitializeX86TargetMC(),
        LLVMInitializeX86AsmPrinter();
#else
    LLVMInitializeAArch64TargetInfo(), LLVMInitializeAArch64Target(), LLVMInitializeAArch64TargetMC(),
        LLVMInitializeAArch64AsmPrinter();
#endif
    // The first would hold a chain of sums back until its last load, and the second add a counter for each
    // address: both run out of registers. Only as a DLL can this LLVM be shared, and so its options.
    constexpr std::array options{"kernelry", "-disable-machine-sink", "-disable-lsr"};
    LLVMParseCommandLineOptions(options.size(), options.data(), "");
    LLVMTargetRef found = nullptr;
    LLVMGetTargetFromTriple(triple, &found, nullptr);
    return found;
  }();
  return Machine(LLVMCreateTargetMachine(target, triple, baseline, processor.features, LLVMCodeGenLevelLess,
                                         LLVMRelocPIC, LLVMCodeModelSmall));
}

std::string identity(const Processor& processor) {
  // A DLL need not be of its headers' version.
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return formatted("LLVM {}.{}.{} for {} {}, tuned for {}", major, minor, patch, triple, processor.features,
                   tuning());
}

std::string compile(Code& code, const Processor& processor) {
  const auto machine = machine_for(processor);
  LLVMModuleRef module = code.module();
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(
      module,
      Owned<LLVMTargetDataRef, LLVMDisposeTargetData>(LLVMCreateTargetDataLayout(machine.get())).get());
  for (Ir function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function) == 0)
      LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", tuning().c_str());
  }
  if (environment_flag("KERNELRY_VERIFY_IR"))
    check([&](char** message) { return LLVMVerifyModule(module, LLVMReturnStatusAction, message); });

  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
      LLVMCreatePassBuilderOptions());
  if (LLVMErrorRef error = LLVMRunPasses(module, passes, machine.get(), options.get())) {
    const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
    fail(ErrorCode::compile_failed, "LLVM refuses its passes: {}", message.get());
  }
  LLVMMemoryBufferRef buffer = nullptr;
  check([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, LLVMObjectFile, message, &buffer);
  });
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> owner(buffer);
  return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

}  // namespace kernelry::jit
