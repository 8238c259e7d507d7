#include "compiler/jit/lanes/code.hpp"

#include <algorithm>

#include <kernelry/extend/cpu/streaming.hpp>

namespace kernelry::jit {
namespace {

bool is_vector(IrType type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }

}  // namespace

unsigned length_of(Ir value) {
  return is_vector(LLVMTypeOf(value)) ? LLVMGetVectorSize(LLVMTypeOf(value)) : 0;
}

std::optional<Bits> known_bits(Ir value) {
  return LLVMIsAConstantInt(value) != nullptr ? std::optional(LLVMConstIntGetZExtValue(value)) : std::nullopt;
}

Code::Code()
    : context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("kernel", context_.get())),
      builder_(LLVMCreateBuilderInContext(context_.get())) {}

IrType Code::type_of(ScalarType type) const {
  if (type == ScalarType::f32) return LLVMFloatTypeInContext(context_.get());
  if (type == ScalarType::f64) return LLVMDoubleTypeInContext(context_.get());
  return integer(type == ScalarType::boolean ? 1 : 8 * size_of(type));
}

IrType Code::like(Ir model, IrType scalar) {
  return length_of(model) > 0 ? LLVMVectorType(scalar, length_of(model)) : scalar;
}

Ir Code::number(IrType type, Bits bits) const {
  if (is_vector(type)) {
    std::vector<Ir> lanes(LLVMGetVectorSize(type), number(LLVMGetElementType(type), bits));
    return LLVMConstVector(lanes.data(), lanes.size());
  }
  const LLVMTypeKind kind = LLVMGetTypeKind(type);
  if (kind != LLVMIntegerTypeKind)
    return LLVMConstBitCast(number(integer(kind == LLVMFloatTypeKind ? 32 : 64), bits), type);
  return LLVMConstInt(type, bits & ~Bits{0} >> (64 - LLVMGetIntTypeWidth(type)), 0);
}

Ir Code::numbers(IrType scalar, std::span<const std::int64_t> values) const {
  std::vector<Ir> lanes;
  for (const std::int64_t value : values) lanes.push_back(number(scalar, value));
  return LLVMConstVector(lanes.data(), lanes.size());
}

Ir Code::data(std::string_view bytes) {
  Ir contents = LLVMConstStringInContext(context_.get(), bytes.data(), bytes.size(), 1);
  Ir& global = data_[contents];
  if (global == nullptr) {
    global = LLVMAddGlobal(module(), LLVMTypeOf(contents), "data");
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, 1);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, sizeof(Bits));
  }
  return global;
}

Ir Code::cast(LLVMOpcode opcode, Ir value, IrType scalar) {
  return LLVMBuildCast(next(), opcode, value, like(value, scalar), "");
}

Ir Code::resize(Ir value, std::size_t bits, bool is_signed) {
  return LLVMBuildIntCast2(next(), value, like(value, integer(bits)), is_signed, "");
}

Ir Code::splat(Ir scalar, unsigned length) {
  Ir empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), length));
  return shuffle(with_lane(empty, 0, scalar), std::vector<std::int64_t>(length));
}

Ir Code::shuffle(Ir a, Ir lanes, Ir b) {
  return LLVMBuildShuffleVector(next(), a, b != nullptr ? b : LLVMGetPoison(LLVMTypeOf(a)), lanes, "");
}

Ir Code::load(IrType type, Ir address) {
  Ir value = LLVMBuildLoad2(next(), type, address, "");
  LLVMSetAlignment(value, 1);
  return value;
}

void Code::store(Ir value, Ir address) { LLVMSetAlignment(LLVMBuildStore(next(), value, address), 1); }

void Code::stream(Ir value, Ir address) {
  Ir store = LLVMBuildStore(next(), value, address);
  LLVMSetAlignment(store, cache_line);
  constexpr std::string_view kind = "nontemporal";
  LLVMMetadataRef one = LLVMValueAsMetadata(number(integer(32), 1));
  LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context_.get(), kind.data(), kind.size()),
                  LLVMMetadataAsValue(context_.get(), LLVMMDNodeInContext2(context_.get(), &one, 1)));
}

Ir Code::variable(IrType type) {
  resume_before(LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function())));
  return LLVMBuildAlloca(next(), type, "");
}

Ir Code::intrinsic(const std::string& name, std::vector<IrType> overloads, std::vector<Ir> arguments) {
  const std::string whole = "llvm." + name;
  Ir function = LLVMGetIntrinsicDeclaration(module(), LLVMLookupIntrinsicID(whole.data(), whole.size()),
                                            overloads.data(), overloads.size());
  return call(function, LLVMGetReturnType(LLVMGlobalGetValueType(function)), std::move(arguments));
}

Ir Code::call(Ir function, IrType result, std::vector<Ir> arguments) {
  std::vector<IrType> types(arguments.size());
  std::transform(arguments.begin(), arguments.end(), types.begin(), LLVMTypeOf);
  return LLVMBuildCall2(next(), LLVMFunctionType(result, types.data(), types.size(), 0), function,
                        arguments.data(), arguments.size(), "");
}

void Code::add_attribute(Ir function, LLVMAttributeIndex place, std::string_view name) const {
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  LLVMAddAttributeAtIndex(function, place, LLVMCreateEnumAttribute(context_.get(), kind, 0));
}

std::vector<Ir> Code::define(const char* name, std::vector<IrType> parameters) {
  Ir function =
      LLVMAddFunction(module(), name, LLVMFunctionType(none(), parameters.data(), parameters.size(), 0));
  add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
  resume(LLVMAppendBasicBlockInContext(context_.get(), function, ""));
  std::vector<Ir> values(parameters.size());
  LLVMGetParams(function, values.data());
  return values;
}

IrBlock Code::fork(Ir test, Odds odds) {
  IrBlock holds = new_block();
  IrBlock fails = new_block();
  Ir branch = LLVMBuildCondBr(next(), test, holds, fails);
  if (odds == Odds::likely) {
    constexpr std::string_view name = "branch_weights";
    std::array weights{LLVMMDStringInContext2(context_.get(), name.data(), name.size()),
                       LLVMValueAsMetadata(number(integer(32), 2000)),
                       LLVMValueAsMetadata(number(integer(32), 1))};
    LLVMMetadataRef node = LLVMMDNodeInContext2(context_.get(), weights.data(), weights.size());
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context_.get(), "prof", 4),
                    LLVMMetadataAsValue(context_.get(), node));
  }
  resume(holds);
  return fails;
}

void Code::choose(Ir value, std::span<const IrBlock> ways, IrBlock otherwise) {
  Ir choice = LLVMBuildSwitch(next(), value, otherwise, ways.size());
  for (std::size_t i = 0; i < ways.size(); ++i) LLVMAddCase(choice, number_like(value, i), ways[i]);
}

}  // namespace kernelry::jit
