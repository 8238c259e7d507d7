#include "compiler/jit/host/loader.hpp"

#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Support/Memory.h>

#include <cmath>
#include <cstring>

#include "core/format.hpp"

namespace kernelry::jit {

using llvm::sys::Memory;

/// One block for all the sections, since arm64's code reaches no data that is further off than 4 GiB.
class Pages final : public llvm::RuntimeDyld::MemoryManager {
public:
  std::error_code error;

private:
  bool needsToReserveAllocationSpace() override { return true; }
  void reserveAllocationSpace(std::uintptr_t code, llvm::Align, std::uintptr_t constants,
                              llvm::Align alignment, std::uintptr_t variables, llvm::Align) override {
    const std::size_t size = code + constants + variables + 2 * alignment.value();
    block_ = llvm::sys::OwningMemoryBlock(
        Memory::allocateMappedMemory(size, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
    free_ = block_.base();
    room_ = block_.allocatedSize();
  }
  std::uint8_t* allocateCodeSection(std::uintptr_t size, unsigned alignment, unsigned,
                                    llvm::StringRef) override {
    if (std::align(std::max(alignment, 1U), size, free_, room_) == nullptr) return nullptr;
    auto* section = static_cast<std::uint8_t*>(free_);
    free_ = section + size;
    room_ -= size;
    return section;
  }
  std::uint8_t* allocateDataSection(std::uintptr_t size, unsigned alignment, unsigned id,
                                    llvm::StringRef name, bool) override {
    return allocateCodeSection(size, alignment, id, name);
  }
  bool finalizeMemory(std::string*) override {
    error = Memory::protectMappedMemory(block_.getMemoryBlock(), Memory::MF_READ | Memory::MF_EXEC);
    return static_cast<bool>(error);
  }
  // No exception passes through the code.
  void registerEHFrames(std::uint8_t*, std::uint64_t, std::size_t) override {}
  void deregisterEHFrames() override {}

  llvm::sys::OwningMemoryBlock block_;
  void* free_ = nullptr;
  std::size_t room_ = 0;
};

/// What LLVM calls where a processor lacks an instruction.
class CLibrary final : public llvm::LegacyJITSymbolResolver {
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string&) override { return nullptr; }
  llvm::JITSymbol findSymbol(const std::string& name) override {
    const auto at = [](auto* function) { return reinterpret_cast<std::uintptr_t>(function); };
    using Unary = double(double);
    using Ternary = double(double, double, double);
    const std::map<std::string_view, std::uintptr_t> functions{
        {"memset", at(memset)}, {"memcpy", at(memcpy)},
        {"floorf", at(floorf)}, {"floor", at(static_cast<Unary*>(floor))},
        {"ceilf", at(ceilf)},   {"ceil", at(static_cast<Unary*>(ceil))},
        {"truncf", at(truncf)}, {"trunc", at(static_cast<Unary*>(trunc))},
        {"rintf", at(rintf)},   {"rint", at(static_cast<Unary*>(rint))},
        {"fmaf", at(fmaf)},     {"fma", at(static_cast<Ternary*>(fma))}};
    const auto found = functions.find(name);
    if (found == functions.end()) return nullptr;
    return {found->second, llvm::JITSymbolFlags::Exported};
  }
};

struct LoadedObject::State {
  Pages pages;
  CLibrary library;
  llvm::RuntimeDyld linker{pages, library};
};

LoadedObject::LoadedObject(std::string_view object) : state_(std::make_unique<State>()) {
  const auto refuse = [](std::string_view why) {
    fail(ErrorCode::compile_failed, "machine code cannot be loaded: {}", why);
  };
  // A copy is aligned.
  const std::string bytes(object);
  auto file = llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(bytes, "kernel"));
  if (!file) refuse(llvm::toString(file.takeError()));
  llvm::RuntimeDyld& linker = state_->linker;
  if (linker.loadObject(**file)) linker.finalizeWithMemoryManagerLocking();
  if (linker.hasError()) refuse(linker.getErrorString());
  if (state_->pages.error) refuse(state_->pages.error.message());
}

LoadedObject::~LoadedObject() = default;

void* LoadedObject::find(std::string_view name) const { return state_->linker.getSymbolLocalAddress(name); }

}  // namespace kernelry::jit
