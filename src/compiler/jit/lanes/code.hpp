// An LLVM module that is being written. It goes through LLVM's C API, which is stable and quick to compile.
#pragma once

#include <llvm-c/Core.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/operations.hpp"

namespace kernelry::jit {

using dialect::Bits;
using Ir = LLVMValueRef;
using IrType = LLVMTypeRef;
using IrBlock = LLVMBasicBlockRef;

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

template <class Handle, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Disposer<Dispose>>;

/// 0 for a scalar.
unsigned length_of(Ir value);
/// The bits of a constant integer.
std::optional<Bits> known_bits(Ir value);

class Code {
public:
  enum class Odds : std::uint8_t { even, likely };

  Code();

  LLVMModuleRef module() const { return module_.get(); }
  /// How many instructions have been asked for.
  std::size_t size() const { return size_; }
  /// For one that LLVM will turn into many.
  void add_hidden_size(std::size_t count) { size_ += count; }

  IrType none() const { return LLVMVoidTypeInContext(context_.get()); }
  IrType pointer() const { return LLVMPointerTypeInContext(context_.get(), 0); }
  IrType half() const { return LLVMHalfTypeInContext(context_.get()); }
  IrType integer(std::size_t bits) const { return LLVMIntTypeInContext(context_.get(), bits); }
  /// A bool is an i1.
  IrType type_of(ScalarType type) const;
  /// The scalar type, or a vector of it if the model is one.
  static IrType like(Ir model, IrType scalar);

  /// The scalar of these bits, in each lane if the type is a vector.
  Ir number(IrType type, Bits bits) const;
  Ir number_like(Ir model, Bits bits) const { return number(LLVMTypeOf(model), bits); }
  Ir numbers(IrType scalar, std::span<const std::int64_t> values) const;
  /// The address of constant data.
  Ir data(std::string_view bytes);

  Ir binary(LLVMOpcode opcode, Ir a, Ir b) { return LLVMBuildBinOp(next(), opcode, a, b, ""); }
  Ir binary(LLVMOpcode opcode, Ir a, Bits b) { return binary(opcode, a, number_like(a, b)); }
  Ir negate(Ir real) { return LLVMBuildFNeg(next(), real, ""); }
  Ir compare(LLVMIntPredicate how, Ir a, Ir b) { return LLVMBuildICmp(next(), how, a, b, ""); }
  Ir compare(LLVMIntPredicate how, Ir a, Bits b) { return compare(how, a, number_like(a, b)); }
  Ir compare(LLVMRealPredicate how, Ir a, Ir b) { return LLVMBuildFCmp(next(), how, a, b, ""); }
  Ir select(Ir test, Ir a, Ir b) { return LLVMBuildSelect(next(), test, a, b, ""); }
  /// These two convert each lane.
  Ir cast(LLVMOpcode opcode, Ir value, IrType scalar);
  Ir resize(Ir value, std::size_t bits, bool is_signed);
  Ir reinterpret(Ir value, IrType type) { return LLVMBuildBitCast(next(), value, type, ""); }
  /// Some value, where LLVM would leave it undefined.
  Ir freeze(Ir value) { return LLVMBuildFreeze(next(), value, ""); }
  Ir splat(Ir scalar, unsigned length);
  Ir lane(Ir vector, Ir index) { return LLVMBuildExtractElement(next(), vector, index, ""); }
  Ir lane(Ir vector, std::int64_t index) { return lane(vector, number(integer(32), index)); }
  Ir with_lane(Ir vector, std::int64_t index, Ir value) {
    return LLVMBuildInsertElement(next(), vector, value, number(integer(32), index), "");
  }
  /// The lanes of b, if there is one, are numbered after those of a.
  Ir shuffle(Ir a, Ir lanes, Ir b = nullptr);
  Ir shuffle(Ir a, std::span<const std::int64_t> lanes, Ir b = nullptr) {
    return shuffle(a, numbers(integer(32), lanes), b);
  }

  Ir offset(Ir address, IrType unit, Ir index) { return LLVMBuildGEP2(next(), unit, address, &index, 1, ""); }
  Ir offset(Ir address, std::size_t bytes) {
    return bytes == 0 ? address : offset(address, integer(8), number(integer(64), bytes));
  }
  Ir load(IrType type, Ir address);
  void store(Ir value, Ir address);
  /// Past the caches. The value is whole cache lines.
  void stream(Ir value, Ir address);
  /// It leaves the place where code goes on at the function's start.
  Ir variable(IrType type);

  /// The name has no "llvm." before it, and no types after it.
  Ir intrinsic(const std::string& name, std::vector<IrType> overloads, std::vector<Ir> arguments);
  /// `which` is smin, smax, umin or umax.
  Ir bounded(const char* which, Ir value, Bits limit) {
    return intrinsic(which, {LLVMTypeOf(value)}, {value, number_like(value, limit)});
  }
  Ir call(Ir function, IrType result, std::vector<Ir> arguments);
  /// Parameters are counted from 1.
  void add_attribute(Ir function, LLVMAttributeIndex place, std::string_view name) const;

  /// Starts a function with no result, and gives its parameters.
  std::vector<Ir> define(const char* name, std::vector<IrType> parameters);
  Ir function() const { return LLVMGetBasicBlockParent(block()); }
  void finish() { LLVMBuildRetVoid(next()); }

  IrBlock new_block() const { return LLVMAppendBasicBlockInContext(context_.get(), function(), ""); }
  IrBlock block() const { return LLVMGetInsertBlock(builder_.get()); }
  void resume(IrBlock block) { LLVMPositionBuilderAtEnd(builder_.get(), block); }
  void resume_before(Ir instruction) { LLVMPositionBuilderBefore(builder_.get(), instruction); }
  void jump(IrBlock to) { LLVMBuildBr(next(), to); }
  /// Goes on in a new block where the test holds, and gives the one where it does not.
  IrBlock fork(Ir test, Odds odds = Odds::even);
  void unreachable() { LLVMBuildUnreachable(next()); }
  /// The ways are for the values from 0 on.
  void choose(Ir value, std::span<const IrBlock> ways, IrBlock otherwise);
  Ir phi(IrType type) { return LLVMBuildPhi(next(), type, ""); }
  static void add_way(Ir phi, Ir value, IrBlock from) { LLVMAddIncoming(phi, &value, &from, 1); }

private:
  LLVMBuilderRef next() {
    ++size_;
    return builder_.get();
  }

  Owned<LLVMContextRef, LLVMContextDispose> context_;
  Owned<LLVMModuleRef, LLVMDisposeModule> module_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
  std::map<Ir, Ir> data_;
  std::size_t size_ = 0;
};

}  // namespace kernelry::jit
