// LLVM's DLL may come from another compiler, so only its C API is used.
#include "compiler/jit/host/loader.hpp"

#include <llvm-c/LLJIT.h>

#include "compiler/jit/machine.hpp"
#include "core/format.hpp"

namespace kernelry::jit {
namespace {

void require_loaded(LLVMErrorRef error) {
  if (error == nullptr) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  fail(ErrorCode::compile_failed, "machine code cannot be loaded: {}", message.get());
}

}  // namespace

struct LoadedObject::State {
  static void dispose(LLVMOrcLLJITRef linker) { LLVMConsumeError(LLVMOrcDisposeLLJIT(linker)); }

  Owned<LLVMOrcLLJITRef, dispose> linker;
};

LoadedObject::LoadedObject(std::string_view object) : state_(std::make_unique<State>()) {
  // Each call takes over what it is given.
  LLVMOrcJITTargetMachineBuilderRef machine = LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(
      machine_for(Processor::of(VectorLevel::baseline)).release());
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder, machine);
  LLVMOrcLLJITRef linker = nullptr;
  require_loaded(LLVMOrcCreateLLJIT(&linker, builder));
  state_->linker.reset(linker);

  LLVMOrcJITDylibRef names = LLVMOrcLLJITGetMainJITDylib(linker);
  // What LLVM calls where a processor lacks an instruction, and __chkstk, which probes a large frame.
  for (const char* library : {"ucrtbase.dll", "ntdll.dll"}) {
    LLVMOrcDefinitionGeneratorRef exports = nullptr;
    require_loaded(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&exports, library, 0, nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(names, exports);
  }
  require_loaded(LLVMOrcLLJITAddObjectFile(
      linker, names, LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")));
}

LoadedObject::~LoadedObject() = default;

// The first search links the object.
void* LoadedObject::find(std::string_view name) const {
  LLVMOrcExecutorAddress address = 0;
  require_loaded(LLVMOrcLLJITLookup(state_->linker.get(), &address, std::string(name).c_str()));
  return reinterpret_cast<void*>(address);
}

}  // namespace kernelry::jit
